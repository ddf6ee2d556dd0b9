// Makes up for wake-ups and signals that were missed, because their node died after a commit or PostgreSQL was away.
// Every node sweeps, and every part of it is harmless to repeat.
import type pg from "pg";
import { letGo } from "../agent/slot.ts";
import type { Bus } from "../runs/bus.ts";
import { type Core, transact } from "../runs/tx.ts";
import { LEASE_MS } from "./connection.ts";
import type { Node } from "./nodes.ts";
import type { ClusterScheduler } from "./scheduler.ts";
import type { Slots } from "./slots.ts";

const BATCH = 1000;

/** A run that a worker has, or that waits in a lane, has a job, and BullMQ keeps the run's id for as long. */
const HAS_NO_JOB = `NOT EXISTS (SELECT 1 FROM bullmq.dedup WHERE queue IN ('main', 'subagent') AND dedup_id = runs.id)`;

export async function wakeMissed(pool: pg.Pool, scheduler: ClusterScheduler, now: number): Promise<void> {
  const { rows } = await pool.query(
    `SELECT id, root, session FROM runs WHERE busy = 1 AND ended_at IS NULL AND due_at <= $1 AND ${HAS_NO_JOB}
     ORDER BY id LIMIT ${BATCH}`,
    [Math.floor(now)],
  );
  for (const { id, root, session } of rows)
    scheduler.ensure({ run: id, root, lane: session === root ? "main" : "subagent" });
}

export async function cancelMissed(pool: pg.Pool, slots: Slots, local: Bus): Promise<void> {
  const { runs } = slots;
  const stopping = [...slots.stopping];
  if (runs.length + stopping.length === 0) return;
  const { rows } = await pool.query(
    "SELECT id, root FROM runs WHERE id = ANY($1) AND busy = 1 AND ended_at IS NOT NULL",
    [[...runs, ...stopping]],
  );
  const held = new Map<string, string>(rows.map(({ id, root }) => [id, root]));
  for (const run of stopping) if (!held.delete(run)) slots.stopping.delete(run);
  for (const [run, root] of held) local.publish({ type: "cancel", run, root });
}

/** An ended run is held until its calls have stopped. If no node says that it is stopping them, they died with theirs. */
export async function releaseOrphans(pool: pg.Pool, core: Core, nodes: readonly Node[]): Promise<void> {
  const { rows } = await pool.query(
    `SELECT id, root FROM runs WHERE busy = 1 AND ended_at < $1 AND id <> ALL($2) AND ${HAS_NO_JOB} LIMIT ${BATCH}`,
    [Math.floor(core.clock.now() - LEASE_MS), nodes.flatMap(({ stopping }) => stopping)],
  );
  for (const { id, root } of rows)
    await transact(core, root, async (tx) => {
      const run = await tx.runs.find(id);
      if (run) letGo(tx, run);
    });
}

export async function sendMissed(pool: pg.Pool, channels: string[], local: Bus): Promise<void> {
  if (channels.length === 0) return;
  const { rows } = await pool.query("SELECT DISTINCT channel, chat FROM outbox WHERE channel = ANY($1)", [channels]);
  for (const { channel, chat } of rows) local.publish({ type: "outbox", channel, chat });
}

/**
 * PostgreSQL itself ends a transaction that idles past the lease, but not one whose node froze in the middle of
 * sending a query or reading its rows.
 */
export async function endFrozenTransactions(pool: pg.Pool): Promise<void> {
  await pool.query(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
     WHERE datname = current_database() AND usename = current_user AND application_name = current_setting('application_name')
       AND state = 'active' AND wait_event_type = 'Client' AND state_change < now() - interval '${LEASE_MS} ms'`,
  );
}
