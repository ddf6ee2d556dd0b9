// The Store port. SQLite and PostgreSQL run the same SQL, written with `?` for parameters.
import { Refusal } from "../base/errors.ts";

export type Value = string | number | null;

export type Sql = <Row = never>(text: string, ...parameters: Value[]) => Promise<Row[]>;

export interface Store {
  /**
   * Runs `body` atomically and resolves once it is durable. Bodies with the same `lock`, which is a tree's root key,
   * run one after another; with none, a body may only read, or write rows that no tree shares.
   * A body does no I/O but its queries.
   */
  transact<Result>(lock: string | undefined, body: (sql: Sql) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

/** The database failed, as on a full disk or a lost connection. The work itself may be sound, so it is tried again. */
export class StoreError extends Refusal {
  constructor(cause: string) {
    super(`The store failed: ${cause}`, "UNAVAILABLE");
  }
}
