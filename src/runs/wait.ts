// Wait. It is asked again each time its run wakes, and decides from the inbox alone, so a restart changes nothing.
import type { Numbered } from "../store/queue.ts";
import type { Mail, Report, Run, Session, Wait } from "../store/records.ts";
import { decline, take } from "./mail.ts";
import { isChild } from "./sessions.ts";
import { liveChildren } from "./state.ts";
import type { Tx } from "./tx.ts";

export interface Waited {
  /** In the order asked for. */
  reports: Report[];
  questions: Extract<Mail, { handle: string }>[];
  pending: string[];
  /** Why it ended while some were pending, where that is not just what was asked for. */
  cutShort?: string;
}

/** Runs for which one wait has just ended on a question. Their other waits end too, so that the model can answer. */
const questioned = new WeakSet<Run>();

export async function wait(
  tx: Tx,
  session: Session,
  run: Run,
  { children, all, until }: { children: readonly string[]; all: boolean; until?: number },
): Promise<Waited | { wait: Wait }> {
  const inbox = await tx.inbox.where("session = ?", session.key);
  const live = new Map((await liveChildren(tx, session)).map(({ id, started }) => [id, started]));
  const pending = children.filter((id) => live.has(id));
  // A task that has yet to start needs some other child to end, so any of them can hold this wait up.
  const needed = pending.every((id) => live.get(id)) ? children : [...children, ...live.keys()];
  const arrived = children.flatMap((id) => inbox.filter((mail) => mail.kind === "report" && mail.report.runId === id));
  const questions = inbox.flatMap((mail) => (mail.kind === "question" && needed.includes(mail.runId) ? mail : []));
  const isDone = pending.length === 0 || (!all && arrived.length > 0);

  if (!isDone && !isChild(session) && inbox.some(({ kind }) => kind === "person")) {
    // The model will not see this result before the person's turn, so the reports are left to come as announces.
    tx.runs.update(run, { yielded: true });
    return { reports: [], questions: [], pending, cutShort: "a person wrote" };
  }
  if (questions.length > 0) questioned.add(run);
  const cutShort = isDone ? undefined : interruption(run, session, inbox, until !== undefined && tx.now >= until);
  if (!isDone && !cutShort) {
    // A child that waits for an answer would never report.
    await decline(tx, run, needed);
    return { wait: { on: "children", pending, all, until } };
  }
  await take(tx, session, run, [...arrived, ...questions]);
  return {
    reports: arrived.flatMap((mail) => (mail.kind === "report" ? mail.report : [])),
    questions,
    pending,
    cutShort,
  };
}

function interruption(
  run: Run,
  session: Session,
  inbox: readonly Numbered<Mail>[],
  timeIsUp: boolean,
): string | undefined {
  const readable = inbox.filter(({ request }) => isChild(session) || request === run.request);
  if (questioned.has(run) || readable.some(({ kind }) => kind === "question")) return "a child has a question";
  if (readable.some(({ kind }) => kind === "parent" || kind === "person")) return "a message came for you";
  return timeIsUp ? "the wait ran out" : undefined;
}
