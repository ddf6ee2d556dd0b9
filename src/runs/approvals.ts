// A gated call waits for a person. The question and the call's place in the run are stored together, so what runs
// is what was shown, even after a restart.
import { Refusal } from "../base/errors.ts";
import { brief, exactly } from "../base/text.ts";
import type { Json } from "../sessions/entries.ts";
import type { Approval, Gate, OpenCall, Run, Session } from "../store/records.ts";
import { approvalNoticeId } from "./events.ts";
import { finalOf, tell } from "./requests.ts";
import { changeCall } from "./results.ts";
import { nameOf } from "./sessions.ts";
import { moveRun } from "./state.ts";
import type { Tx } from "./tx.ts";

const PATIENCE_MS = 600_000;

export async function askApproval(tx: Tx, session: Session, run: Run, call: OpenCall, args: Json): Promise<Gate> {
  const request = await tx.requests.get(run.request);
  if (request.unattended)
    return { verdict: "deny", reason: "it needs a person's approval, and this run is unattended" };
  const approval = tx.approvals.add({
    id: tx.core.clock.uuid().slice(-8),
    root: run.root,
    sessionKey: session.key,
    runId: run.id,
    lineage: [...session.ancestors.map(({ name }) => name), nameOf(session)],
    tool: call.name,
    args,
    expiresAt: tx.now + PATIENCE_MS,
  });
  const { id, lineage, expiresAt } = approval;
  const text = `Approval needed: ${lineage.join(" › ")} wants to run ${call.name}\n\`\`\`json\n${exactly(args)}\n\`\`\`\n/approve ${id} or /deny ${id}`;
  const buttons = [
    { label: "Approve", command: `/approve ${id}` },
    { label: "Deny", command: `/deny ${id}` },
  ];
  tx.emit("approval.requested", approval);
  await tell(tx, { session: run.root, route: request.route }, approvalNoticeId(id), finalOf(text), buttons);
  return { verdict: "asked", approval: id, expiresAt };
}

export async function closeApproval(tx: Tx, id: string, approved: boolean): Promise<void> {
  const approval = await tx.approvals.get(id);
  await tx.approvals.remove(approval);
  tx.emit("approval.resolved", { sessionKey: approval.sessionKey, id, approved });
}

export async function pendingApproval(tx: Tx, id: string): Promise<Approval> {
  const approval = await tx.approvals.find(id);
  if (approval && approval.expiresAt > tx.now && (!tx.root || approval.root === tx.root)) return approval;
  throw new Refusal(
    `No approval "${brief(id, 40)}" is waiting here. It may have been answered, or have run out.`,
    "NOT_FOUND",
  );
}

export async function answerApproval(tx: Tx, id: string, approved: boolean): Promise<Approval> {
  const approval = await pendingApproval(tx, id);
  const run = await tx.runs.get(approval.runId);
  const gate: Gate = approved ? { verdict: "approved" } : { verdict: "deny", reason: "a person denied it" };
  for (const call of run.calls)
    if (call.gate?.verdict === "asked" && call.gate.approval === id) changeCall(tx, run, call.id, { gate });
  await closeApproval(tx, id, approved);
  if (run.state === "waiting") await moveRun(tx, run, { state: "queued" });
  return approval;
}
