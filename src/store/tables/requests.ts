import type { Approval, Request, StopOrder } from "../records/request.ts";
import type { RecordsInMemory } from "../records-in-memory.ts";
import type { Sql } from "../store.ts";
import type { TableSpec } from "./table.ts";
import { blankOf, Table } from "./table.ts";

const requests: TableSpec<Request> = {
  name: "requests",
  idOf: (request) => request.id,
  // biome-ignore format: a list of names
  blank: blankOf([
    "id", "root", "session", "principal", "route", "unattended", "watched", "startedBy", "command", "undelivered",
    "workflow", "createdAt", "readBy", "subagents", "modelCalls", "usage", "budgets", "budgetGate", "answeredBy",
    "holds", "answer", "endedAt",
  ]),
  columnsOf: ({ root, endedAt }) => ({ root, ended_at: endedAt ?? null }),
};

export class Requests extends Table<Request> {
  constructor(sql: Sql, memory?: RecordsInMemory) {
    super(sql, requests, memory);
  }

  /** Each session queues only so many messages, which bounds these. */
  openIn(root: string): Promise<Request[]> {
    return this.where("root = ? AND ended_at IS NULL ORDER BY id", root);
  }

  /** The last to end first. */
  endedIn(root: string, since: number, limit: number, offset: number): Promise<Request[]> {
    return this.where(
      "root = ? AND ended_at >= ? ORDER BY ended_at DESC, id LIMIT ? OFFSET ?",
      root,
      since,
      limit,
      offset,
    );
  }

  /** In every tree: those that have a run under way. */
  atWork(): Promise<Request[]> {
    return this.where("id IN (SELECT request FROM runs WHERE busy = 1)");
  }

  endedBefore(cutoff: number, limit: number): Promise<Request[]> {
    return this.where("ended_at < ? LIMIT ?", cutoff, limit);
  }

  removeFrom(root: string, limit: number): Promise<number> {
    return this.removeSome(limit, "root = ?", root);
  }
}

const approvals: TableSpec<Approval> = { name: "approvals", idOf: ({ id }) => id, columnsOf: ({ root }) => ({ root }) };

export class Approvals extends Table<Approval> {
  constructor(sql: Sql) {
    super(sql, approvals);
  }

  /** In one tree, or in all. */
  waiting(root: string | undefined, limit: number): Promise<Approval[]> {
    return root === undefined ? this.where("1 = 1 LIMIT ?", limit) : this.where("root = ? LIMIT ?", root, limit);
  }
}

const stops: TableSpec<StopOrder> = {
  name: "stops",
  idOf: ({ id }) => id,
  columnsOf: ({ root, movedAt }) => ({ root, moved_at: movedAt }),
};

/** Under this, memory has the trees that are known to have no stop. */
const UNSTOPPED = "unstopped";

export class Stops extends Table<StopOrder> {
  readonly #memory: RecordsInMemory | undefined;
  #inTree: StopOrder[] | undefined;

  constructor(sql: Sql, memory?: RecordsInMemory) {
    super(sql, stops);
    this.#memory = memory;
  }

  /** For the tree that the transaction has locked. Every step asks, so it is read once. */
  async inTree(root: string): Promise<readonly StopOrder[]> {
    if (this.#inTree) return this.#inTree;
    this.#inTree = this.#memory?.get(UNSTOPPED, root) ? [] : await this.where("root = ?", root);
    if (this.#inTree.length === 0) this.#memory?.set(UNSTOPPED, root, {}, root.length);
    return this.#inTree;
  }

  /** In every tree. */
  stillSince(time: number, limit: number): Promise<StopOrder[]> {
    return this.where("moved_at <= ? LIMIT ?", time, limit);
  }

  override add(order: StopOrder): StopOrder {
    this.#inTree?.push(order);
    this.#memory?.delete(UNSTOPPED, order.root);
    return super.add(order);
  }

  override remove(order: StopOrder): Promise<void> {
    this.#inTree = this.#inTree?.filter((other) => other !== order);
    return super.remove(order);
  }
}
