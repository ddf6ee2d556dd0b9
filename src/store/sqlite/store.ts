// The store of a single gateway. Bodies run one after another on one connection, and those that are waiting share a
// commit, so a busy gateway pays for far fewer syncs than steps. Trees take turns, so a busy one holds up no other.
import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { Turns } from "../../base/turns.ts";
import { migrate } from "../migrations/migrate.ts";
import type { Migrating } from "../migrations/migration.ts";
import type { RecordsInMemory } from "../records-in-memory.ts";
import type { Store } from "../store.ts";
import { StoreError } from "../store.ts";
import { sqlOn } from "./sql.ts";

/** A group closes at either of these: its first caller waits for its last, and bodies in a row hold up the event loop. */
const MAX_GROUP = 64;
const MAX_GROUP_MS = 20;

interface Pending {
  /** Runs the body, and gives back the way to tell its caller once the group is durable. */
  run(): Promise<() => void>;
  reject(error: unknown): void;
}

export interface SqliteOptions {
  report?: Migrating["report"];
  isInPlace?(): boolean;
  /** Given where nobody else writes to the database. */
  memory?: RecordsInMemory;
  /** These three decide when a group opens and closes. A simulation passes its own. */
  defer?(drain: () => void): void;
  gather?(goOn: () => void): void;
  monotonic?(): number;
}

export async function sqliteStore(db: DatabaseSyncInstance, options: SqliteOptions = {}): Promise<Store> {
  const {
    report = () => {},
    isInPlace = () => true,
    memory,
    defer = setImmediate,
    gather = setImmediate,
    monotonic = () => performance.now(),
  } = options;
  let writes = 0;
  const sql = sqlOn(db, () => writes++);
  const waiting = new Turns<Pending>();
  /** The bodies of a group that failed. Each goes again by itself, so that only the one at fault fails. */
  const alone: Pending[] = [];
  let draining: Promise<void> | undefined;
  let damage: string | undefined;

  function rollBack(): void {
    memory?.clear();
    if (db.isOpen && db.isTransaction) db.exec("ROLLBACK");
  }

  const changesSoFar = (): number => writes + (memory?.changes ?? 0);

  /** Gives the way to tell its caller how it went. It throws if the group must be rolled back. */
  function runBody(pending: Pending): Promise<() => void> {
    const before = changesSoFar();
    return pending.run().catch((error: unknown) => {
      // Most refusals come before any write. A savepoint for the others would copy every page that any body changes.
      if (changesSoFar() > before || error instanceof StoreError) throw error;
      return () => pending.reject(error);
    });
  }

  async function commitGroup(first: Pending, mayGrow: boolean): Promise<void> {
    const closesAt = monotonic() + MAX_GROUP_MS;
    const group = [first];
    const tells: (() => void)[] = [];
    try {
      if (!isInPlace()) throw new StoreError("its file has been deleted or replaced", "damage");
      await sql("BEGIN");
      for (const pending of group) {
        tells.push(await runBody(pending));
        if (!mayGrow || group.length === MAX_GROUP || monotonic() >= closesAt) break;
        // A run that this body has woken gets the time to ask for its claim, and answers that have come to be stored.
        if (waiting.size === 0) await new Promise(process.nextTick);
        if (waiting.size === 0) await new Promise<void>((resolve) => gather(resolve));
        const next = waiting.take();
        if (next) group.push(next);
      }
      await memory?.write(sql);
      await sql("COMMIT");
      for (const tell of tells) tell();
    } catch (error) {
      rollBack();
      if (error instanceof StoreError && error.kind === "damage") damage = error.message;
      if (group.length === 1) first.reject(error);
      else alone.push(...group);
    }
  }

  async function drain(): Promise<void> {
    do {
      await new Promise<void>((resolve) => defer(resolve));
      const mayGrow = alone.length === 0;
      const first = alone.shift() ?? waiting.take();
      if (first) await commitGroup(first, mayGrow);
    } while (waiting.size + alone.length > 0);
    draining = undefined;
  }

  try {
    await sql("BEGIN");
    await migrate({ sql, dialect: "sqlite", report });
    await sql("COMMIT");
  } finally {
    rollBack();
  }

  return {
    transact: (lock = "", body) =>
      new Promise((resolve, reject) => {
        waiting.add(lock, { run: () => body(sql, memory).then((result) => () => resolve(result)), reject });
        draining ??= drain();
      }),
    damage: () => damage,
    async close() {
      await draining;
      // The driver really closes only once its statements are collected, which would leave the latest commits out of
      // the database's own file. Where a reader or a full disk prevents this, they are still safe in the log.
      await sql("PRAGMA busy_timeout = 0");
      await sql("PRAGMA wal_checkpoint(TRUNCATE)").catch(() => {});
      db.close();
    },
  };
}
