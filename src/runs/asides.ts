// A person who writes to a child at work joins its run's audience. Neither they nor its parent may lose by that.
import type { Listener, Run, Session } from "../store/records.ts";
import { replyToAudience } from "./reply.ts";
import { replyOf } from "./report.ts";
import { closeRequest, hasWorkLeft } from "./requests.ts";
import type { Tx } from "./tx.ts";

/** Takes out of the audience, and gives, those that `leaves` picks. */
async function dismiss(tx: Tx, run: Run, leaves: (request: string) => Promise<boolean>): Promise<Listener[]> {
  const leaving: Listener[] = [];
  for (const listener of run.audience) if (await leaves(listener.request)) leaving.push(listener);
  if (leaving.length > 0) tx.runs.update(run, { audience: run.audience.filter((each) => !leaving.includes(each)) });
  return leaving;
}

/** A child has spoken, and will now wait for its children. Those who only put a word in need not wait with it. */
export async function answerAsides(tx: Tx, session: Session, run: Run): Promise<void> {
  if (run.audience.length === 0 || run.replySeq !== session.length - 1) return;
  const audience = await dismiss(tx, run, async (id) => !(await hasWorkLeft(tx, await tx.requests.get(id))));
  await replyToAudience(tx, session, { ...run, audience }, { status: "completed" }, await replyOf(tx, session, run));
  for (const { request } of audience) await closeRequest(tx, request);
}

/** Those who wrote while a child was giving its answer. That answer is not for them, and must not give way to theirs. */
export const dismissUnread = (tx: Tx, run: Run): Promise<Listener[]> =>
  dismiss(
    tx,
    run,
    async (id) => (await tx.inbox.count("session = ? AND request = ? AND kind = 'person'", run.session, id)) > 0,
  );
