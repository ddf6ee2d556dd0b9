import type { Run } from "../records/run.ts";
import type { Session } from "../records/session.ts";
import type { RecordsInMemory } from "../records-in-memory.ts";
import type { Sql } from "../store.ts";
import type { TableSpec } from "./table.ts";
import { blankOf, Table } from "./table.ts";

/** When a worker should next look at a run. One that is held is due because its worker may be dead. */
export const dueAt = ({ slot, state, wait }: Run): number | undefined =>
  slot.held || state === "queued" ? 0 : wait?.until;

const LIVE_CHILD_OF = "parent = ? AND ended_at IS NULL";
const CHILD_OF = "request = ? AND parent IS NOT NULL";
/** With a bare `id`, SQLite would walk the key of every run ever stored, and not the small index of those wanted. */
const PAGE_OF_FEW = "id || '' > ? ORDER BY id || '' LIMIT ?";

const spec: TableSpec<Run> = {
  name: "runs",
  idOf: (run) => run.id,
  // biome-ignore format: a list of names
  blank: blankOf([
    "id", "root", "session", "request", "createdAt", "startedAt", "state", "wait", "end", "purpose", "slot", "calls",
    "model", "script", "worktree", "totals",
  ]),
  columnsOf: (run) => ({
    root: run.root,
    session: run.session,
    parent: run.purpose.parent?.session ?? null,
    request: run.request,
    created_at: run.createdAt,
    ended_at: run.end?.at ?? null,
    outcome: run.end?.outcome.status ?? null,
    busy: Number(run.slot.held || !run.end),
    held: Number(run.slot.held),
    due_at: dueAt(run) ?? null,
    on_hold: Number(run.wait?.on === "hold"),
    signature: (run.end?.outcome.status === "completed" && run.purpose.parent?.call?.signature) || null,
    generation: run.purpose.parent?.call?.generation ?? null,
  }),
};

export class Runs extends Table<Run> {
  constructor(sql: Sql, memory?: RecordsInMemory) {
    super(sql, spec, memory);
  }

  /** Changes some fields of one part. */
  change<Part extends "purpose" | "slot" | "model" | "totals">(run: Run, part: Part, change: Partial<Run[Part]>): void {
    this.update(run, { [part]: { ...run[part], ...change } });
  }

  /** The runs at work that will report to a session. There are no more than its child cap allows. */
  liveChildren(parent: string): Promise<{ id: string; request: string }[]> {
    const query = `SELECT id, request FROM runs WHERE ${LIVE_CHILD_OF}`;
    return this.flush(query).then(() => this.sql(query, parent));
  }

  countLiveChildren(parent: string): Promise<number> {
    return this.count(LIVE_CHILD_OF, parent);
  }

  /** The unfinished runs of a request, conversations' included. */
  async anyLiveFor(request: string, except = ""): Promise<boolean> {
    return (await this.ids("request = ? AND ended_at IS NULL AND id <> ? LIMIT 1", request, except)).length > 0;
  }

  /** Neither a queued message nor a tree that only waits for a person is at work. */
  async anyAtWorkFor(request: string): Promise<boolean> {
    return (await this.ids("request = ? AND ended_at IS NULL AND due_at = 0 LIMIT 1", request)).length > 0;
  }

  countLiveSubagentsFor(request: string): Promise<number> {
    return this.count("request = ? AND ended_at IS NULL AND session <> root", request);
  }

  /** Those that wait with a deadline. */
  waitingFor(request: string, limit: number): Promise<Run[]> {
    return this.where("request = ? AND ended_at IS NULL AND due_at > 0 ORDER BY id LIMIT ?", request, limit);
  }

  /** The latest first. */
  completedChildrenOf(request: string, limit: number): Promise<Run[]> {
    return this.where(`${CHILD_OF} AND outcome = 'completed' ORDER BY ended_at DESC, id DESC LIMIT ?`, request, limit);
  }

  async countChildrenOf(request: string): Promise<{ all: number; completed: number }> {
    return {
      all: await this.count(CHILD_OF, request),
      completed: await this.count(`${CHILD_OF} AND outcome = 'completed'`, request),
    };
  }

  countCancelledChildrenOf(request: string): Promise<number> {
    return this.count(`${CHILD_OF} AND outcome = 'cancelled'`, request);
  }

  /** By id. Only the records of the page are read. */
  ofRequest(request: string, after: string, limit: number): Promise<Run[]> {
    const page = "SELECT id FROM runs WHERE request = ? AND id > ? ORDER BY id LIMIT ?";
    return this.where(`id IN (${page}) ORDER BY id`, request, after, limit);
  }

  /** A completed child of a workflow, whose report this generation has not had. */
  async reusable(signature: string, generation: number): Promise<Run | undefined> {
    const clause = "signature = ? AND generation < ? ORDER BY generation, created_at LIMIT 1";
    return (await this.where(clause, signature, generation))[0];
  }

  /** Unfinished, and held by a worker. */
  atWorkIn(root: string, limit: number): Promise<Run[]> {
    return this.where("root = ? AND busy = 1 AND ended_at IS NULL AND held = 1 LIMIT ?", root, limit);
  }

  onHoldIn(root: string, limit: number): Promise<Run[]> {
    return this.where("root = ? AND on_hold = 1 ORDER BY id LIMIT ?", root, limit);
  }

  /** In every tree, by id. */
  onHold(after: string, limit: number): Promise<Run[]> {
    return this.where(`on_hold = 1 AND ${PAGE_OF_FEW}`, after, limit);
  }

  /** In every tree, by id: those that a worker should look at, now or later. */
  due(after: string, limit: number): Promise<Run[]> {
    return this.where(`busy = 1 AND due_at IS NOT NULL AND ${PAGE_OF_FEW}`, after, limit);
  }

  /** Ended runs at or below a session whose calls have yet to stop. */
  stillHeld({ root, path }: Session): Promise<{ id: string; session: string }[]> {
    const query = `SELECT runs.id, session FROM runs JOIN sessions ON sessions.id = session
                   WHERE runs.root = ? AND busy = 1 AND ended_at IS NOT NULL AND (path = ? OR path LIKE ?)`;
    return this.flush().then(() => this.sql(query, root, path, path ? `${path}.%` : "%"));
  }

  /** Whether a session, or for a conversation its whole tree, has a run that is unfinished or held. */
  async anyBusy({ root, key }: Session): Promise<boolean> {
    return (await this.ids("root = ? AND busy = 1 AND ? IN (session, root) LIMIT 1", root, key)).length > 0;
  }

  /** The runs of a session or of a request, the latest first. */
  history(of: "session" | "request", id: string, limit: number, offset: number): Promise<Run[]> {
    return this.where(`${of} = ? ORDER BY created_at DESC, id DESC LIMIT ? OFFSET ?`, id, limit, offset);
  }

  removeEnded(of: "session" | "request", id: string, limit: number): Promise<number> {
    return this.removeSome(limit, `${of} = ? AND busy = 0`, id);
  }
}
