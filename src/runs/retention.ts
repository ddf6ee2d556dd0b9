// Removes what ended more than `session.retentionDays` ago. Lasting conversations and unfinished work are never touched.
import { messageOf } from "../base/errors.ts";
import type { Session } from "../store/records.ts";
import { isChild } from "./sessions.ts";
import { type Core, read, type Tx, transact } from "./tx.ts";

/** Small enough that no client notices a batch. */
const BATCH = 100;
const DAY_MS = 86_400_000;
const FIRST_SWEEP_MS = 1000;
const SWEEP_MS = 3_600_000;

async function removeSession(tx: Tx, session: Session): Promise<void> {
  const { key, transcript } = session;
  await tx.runs.flush();
  await tx.sql("DELETE FROM entries WHERE transcript = ?", transcript);
  await tx.sql("DELETE FROM entries WHERE transcript IN (SELECT transcript FROM retired WHERE session = ?)", key);
  await tx.sql("DELETE FROM retired WHERE session = ?", key);
  await tx.sql("DELETE FROM runs WHERE session = ? AND ended_at IS NOT NULL", key);
  await tx.sql("DELETE FROM threads WHERE session = ?", key);
  await tx.sessions.remove(session);
  tx.transcripts.forget(session);
}

export async function removeSubtree(tx: Tx, top: Session): Promise<void> {
  const below = await tx.sessions.where(
    "root = ? AND depth > 0 AND path LIKE ?",
    top.root,
    isChild(top) ? `${top.path}.%` : "%",
  );
  for (const session of [...below, top]) await removeSession(tx, session);
  if (!isChild(top)) {
    await tx.flush();
    for (const table of ["requests", "events", "notes"]) await tx.sql(`DELETE FROM ${table} WHERE root = ?`, top.key);
  }
}

/** Removes one batch of each kind, and says whether it found anything. */
export async function removeExpired(core: Core): Promise<boolean> {
  const cutoff = Math.floor(core.clock.now() - core.settings.current().config.session.retentionDays * DAY_MS);
  const old = await read(core, (tx) => tx.sessions.where("expires = 1 AND live_until < ? LIMIT ?", cutoff, BATCH));
  const removed = await Promise.all(
    old.map(({ key, root }) =>
      transact(core, root, async (tx) => {
        const [session] = await tx.sessions.where("id = ? AND live_until < ?", key, cutoff);
        const busy = await tx.runs.count("root = ? AND busy = 1 AND ? IN (session, root)", root, key);
        if (!session || busy > 0) return false;
        await (isChild(session) ? removeSession : removeSubtree)(tx, session);
        return true;
      }),
    ),
  );
  const others = await transact(core, undefined, async ({ sql }) => {
    const retired = await sql<{ transcript: string }>(
      "SELECT transcript FROM retired WHERE at < ? LIMIT ?",
      cutoff,
      BATCH,
    );
    for (const { transcript } of retired) {
      await sql("DELETE FROM entries WHERE transcript = ?", transcript);
      await sql("DELETE FROM retired WHERE transcript = ?", transcript);
    }
    const requests = await sql<{ id: string }>("SELECT id FROM requests WHERE ended_at < ? LIMIT ?", cutoff, BATCH);
    for (const { id } of requests) {
      await sql("DELETE FROM runs WHERE request = ? AND busy = 0", id);
      await sql("DELETE FROM requests WHERE id = ?", id);
    }
    const oldest = "SELECT seq FROM events ORDER BY seq LIMIT ?";
    const events = await sql(
      `DELETE FROM events WHERE seq IN (${oldest}) AND at < ? RETURNING seq`,
      BATCH * 10,
      cutoff,
    );
    return retired.length + requests.length + events.length;
  });
  return others > 0 || removed.includes(true);
}

export function keepRetention(core: Core): { close(): Promise<void> } {
  let closed = false;
  let sweeping = Promise.resolve();
  async function sweep(): Promise<void> {
    try {
      while (!closed && (await removeExpired(core)));
    } catch (error) {
      core.log.error(`Cannot remove old sessions. ${messageOf(error)}`);
    }
    if (!closed) cancel = sweepIn(SWEEP_MS);
  }
  const sweepIn = (ms: number): (() => void) =>
    core.clock.after(ms, () => {
      sweeping = sweep();
    });
  let cancel = sweepIn(FIRST_SWEEP_MS);
  return {
    async close() {
      closed = true;
      cancel();
      await sweeping;
    },
  };
}
