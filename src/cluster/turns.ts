// Conversations take turns in a lane. BullMQ serves the lowest priority first, so a job's priority is its round:
// the one after its tree's last waiting job, or else the one after the round being served.
import type pg from "pg";
import type { Lane } from "../lanes/scheduler.ts";

/** BullMQ's highest priority. Rounds start again whenever nothing waits; past this one, jobs go in order of arrival. */
const LAST_ROUND = 2 ** 21 - 1;

/** Gives the round for each new job of `roots`, in turn. A job's name is its tree's root. */
export async function roundsIn(pool: pg.Pool, lane: Lane, roots: string[]): Promise<(root: string) => number> {
  const { rows } = await pool.query<{ name: string | null; round: number | null }>(
    `SELECT NULL AS name, min(priority) AS round FROM job WHERE queue = $1 AND state = 'waiting'
     UNION ALL
     SELECT name, max(priority) FROM job WHERE queue = $1 AND state = 'waiting' AND name = ANY($2) GROUP BY name`,
    [lane, roots],
  );
  const last = new Map(rows.map(({ name, round }) => [name, round]));
  return (root) => {
    const round = Math.min((last.get(root) ?? last.get(null) ?? 0) + 1, LAST_ROUND);
    last.set(root, round);
    return round;
  };
}
