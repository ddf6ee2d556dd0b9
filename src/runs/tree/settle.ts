// Settle. An answer, a failure, a timeout and a stop all end a run here, and the first end wins.
import assert from "node:assert";
import { addEvidence, asDelegated } from "../../sessions/evidence.ts";
import { type Ending, rejectionsIn, withEnding } from "../../sessions/tally.ts";
import { addUsage } from "../../sessions/usage.ts";
import type { Outcome, Report, Run } from "../../store/records/run.ts";
import type { Session } from "../../store/records/session.ts";
import { abortQueued, answerDebts } from "../requests/answers.ts";
import { closeRequest } from "../requests/requests.ts";
import { handOn, markStop } from "../stopping/orders.ts";
import type { Tx } from "../tx.ts";
import { kindOf, trayOf } from "./kinds.ts";
import { decline, mailFor, openNextRun, post, readMail } from "./mail.ts";
import { replyOf, reportOf, reportsToPassOn } from "./report.ts";
import type { Finished } from "./report-text.ts";
import { addResult, INTERRUPTED } from "./results.ts";
import { nameOf } from "./sessions.ts";
import { dropWaiting, startWaiting } from "./spawn.ts";
import { liveRun, moveRun } from "./state.ts";

/** What ending a run takes of a transaction's allowance. */
const END_COST = 32;

/**
 * `text` stands in for the run's own reply. A sub-agent that fails with more work below it than one transaction can
 * cancel is only marked here, and ends with the last slice of that work.
 */
export async function settle(tx: Tx, run: Run, outcome: Outcome, text?: string): Promise<void> {
  if (run.end) return;
  const session = await tx.sessions.get(run.session);
  const takesChildren = session.workflow || (kindOf(session).endsWithChildren && outcome.status !== "completed");
  if (takesChildren && !(await cancelBelow(tx, session, outcome)))
    return handOn(tx, markStop(tx, { top: session.key, outcome }));

  const report = await end(tx, session, run, outcome, text);
  if (report && run.purpose.parent) {
    const parent = await tx.sessions.get(run.purpose.parent.session);
    // Same transaction as the run's end: a crash between the two would lose the report.
    await post(tx, parent, run.request, { kind: "report", report });
    const workflow = parent.workflow && (await tx.runs.get(run.purpose.parent.run));
    if (!workflow || !hasBadNews(workflow)) await startWaiting(tx, parent);
  }
  await openNextRun(tx, session);
  await closeRequestsOf(tx, run);
}

/**
 * Cancels work below a sub-agent, whoever started it, from the bottom up. Says whether all of it has ended.
 * It reports to nobody, since its readers end with it. If the sub-agent is failing, it gets what they had been told.
 */
export async function cancelBelow(tx: Tx, top: Session, { status, message }: Outcome): Promise<boolean> {
  if (top.spawned === 0) return true;
  const room = Math.max(Math.ceil(tx.allowance / END_COST), 0);
  const below = await tx.sessions.liveBelow(top, room + 1);
  const cause = status === "cancelled" ? message : `${nameOf(top)} ${status}`;
  const outcome: Outcome = { status: "cancelled", message: cause };
  for (const session of below.slice(0, room)) {
    const run = await liveRun(tx, session);
    assert(run, "a session that is at work has a run");
    if (status === "failed") await tx.inbox.handOverReports(session.key, top.key);
    await end(tx, session, run, outcome);
    await closeRequestsOf(tx, run);
  }
  return below.length <= room;
}

async function closeRequestsOf(tx: Tx, { purpose }: Run): Promise<void> {
  for (const { request } of purpose.owes) await closeRequest(tx, request);
}

async function end(
  tx: Tx,
  session: Session,
  run: Run,
  outcome: Outcome,
  standIn?: string,
): Promise<Report | undefined> {
  const { parent } = run.purpose;
  tx.allowance -= END_COST;
  await closeCalls(tx, session, run, outcome);
  const finished = outcome.status === "failed" ? await finishedWork(tx, session, run) : undefined;
  const text = standIn ?? (await replyOf(tx, session, run));
  // A structured report is its reply, less a code fence, so the parent can read on in that entry.
  if (standIn !== undefined && !(session.outputSchema && standIn))
    tx.runs.change(run, "model", { replySeq: undefined });

  const report = parent && reportOf(tx, session, run, outcome, text, finished);
  await moveRun(tx, run, { state: "ended", end: { at: tx.now, outcome, report } });
  await tx.core.tracer?.runEnded(tx, session, run, outcome);
  if (run.slot.held) tx.signal({ type: "cancel", run: run.id, root: run.root });
  await answerDebts(tx, session, run.purpose.owes, outcome, text, finished);
  await clearInbox(tx, session, run, outcome, text);
  if (!report || !parent) return undefined;

  tx.emit("subagent.completed", { ...report, parentKey: parent.session });
  if (kindOf({ session: parent.session, root: run.root }).endsWithChildren) {
    const above = await tx.runs.get(parent.run);
    const { usage, evidence } = run.totals;
    tx.runs.change(above, "totals", {
      usage: addUsage(above.totals.usage, usage),
      evidence: addEvidence(above.totals.evidence, asDelegated(evidence)),
    });
    if (parent.call)
      countEnding(tx, above, { ...outcome, phase: parent.call.phase, name: nameOf(session), cause: outcome.message });
  }
  return report;
}

/** A rejection may end a script, so no agent starts until it has heard of each. */
export const hasBadNews = ({ script }: Run): boolean =>
  script !== undefined && rejectionsIn(script.tally) > (script.rejectionsHeard ?? 0);

export function countEnding(tx: Tx, workflow: Run, ending: Ending): void {
  const { script } = workflow;
  assert(script, "a script has asked for each of its workflow's children");
  tx.runs.update(workflow, { script: { ...script, tally: withEnding(script.tally, ending) } });
}

async function closeCalls(tx: Tx, session: Session, run: Run, { status, message }: Outcome): Promise<void> {
  for (const call of run.calls) {
    const hasStarted = call.startedAt !== undefined;
    const text = `The run ended (${message ?? status}). ${hasStarted ? INTERRUPTED : "This call was not made."}`;
    await addResult(tx, session, run, call, { text, isError: true, unrun: hasStarted ? undefined : "ended" });
  }
}

/** The reports that would be lost with a run that fails. */
async function finishedWork(tx: Tx, session: Session, run: Run): Promise<Finished | undefined> {
  if (kindOf(session).endsWithChildren) await tx.inbox.handOverReports(session.key, session.key);
  // Left unread, the mail of its own message would open another run, to fail in the same way.
  if (!run.purpose.parent)
    await readMail(
      tx,
      session,
      run,
      (await mailFor(tx, run)).filter(({ request }) => request === run.request),
    );
  return reportsToPassOn(tx, session, run);
}

async function clearInbox(
  tx: Tx,
  session: Session,
  run: Run,
  { status, message }: Outcome,
  text: string,
): Promise<void> {
  if (kindOf(session).endsWithChildren) {
    if (session.spawned > 0 || status !== "completed") await tx.inbox.discard(trayOf(run));
    if (session.spawned > 0 && (session.workflow || status !== "completed")) await dropWaiting(tx, session, run);
    if (status === "cancelled") await abortQueued(tx, session, message);
    tx.transcripts.forget(session);
    return;
  }
  await decline(tx, run);
  // Its children go on, so only the reports that the person has now heard of are done with.
  const passedOn = status === "failed" ? session.length : text ? (run.model.replySeq ?? session.length) : undefined;
  if (session.spawned > 0 && passedOn !== undefined) await tx.inbox.removeRead(trayOf(run), passedOn);
}
