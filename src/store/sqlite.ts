// The store of a single gateway. Bodies run one after another on one connection, and those that arrive in the same
// turn of the event loop share a commit, so a busy gateway pays for far fewer syncs than steps.
import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { messageOf, Refusal } from "../base/errors.ts";
import { migrate } from "./schema.ts";
import { type Sql, type Store, StoreError } from "./store.ts";

/** Keeps a burst from holding the event loop, and with it every client, for long. */
const MAX_GROUP = 64;

export const databaseFile = (stateDir: string): string => join(stateDir, "ramify.db");

interface Pending {
  /** Runs the body, and gives back the way to tell its caller once the group is durable. */
  run(): Promise<() => void>;
  reject(error: unknown): void;
}

/** `defer` decides when a group closes; a simulation passes its own. */
export async function sqliteStore(
  db: DatabaseSyncInstance,
  defer: (drain: () => void) => void = setImmediate,
): Promise<Store> {
  const statements = new Map<string, StatementSyncInstance>();
  const sql: Sql = async (text, ...parameters) => {
    try {
      const statement = statements.get(text) ?? db.prepare(text);
      statements.set(text, statement);
      return statement.all(...parameters);
    } catch (error) {
      throw new StoreError(messageOf(error));
    }
  };

  const queue: Pending[] = [];
  let draining = false;

  async function commit(group: Pending[]): Promise<void> {
    const answers: (() => void)[] = [];
    try {
      await sql("BEGIN");
      for (const pending of group) {
        await sql("SAVEPOINT body");
        try {
          answers.push(await pending.run());
        } catch (error) {
          // On some errors, such as a full disk, SQLite has already rolled back the whole group.
          if (!db.isTransaction) throw error;
          await sql("ROLLBACK TO body");
          answers.push(() => pending.reject(error));
        }
        await sql("RELEASE body");
      }
      await sql("COMMIT");
      for (const answer of answers) answer();
    } catch (error) {
      if (db.isOpen && db.isTransaction) db.exec("ROLLBACK");
      for (const pending of group) pending.reject(error);
    }
  }

  function drainSoon(): void {
    if (draining || queue.length === 0) return;
    draining = true;
    defer(() => {
      void commit(queue.splice(0, MAX_GROUP)).then(() => {
        draining = false;
        drainSoon();
      });
    });
  }

  const store: Store = {
    transact: (_lock, body) =>
      new Promise((resolve, reject) => {
        queue.push({ run: () => body(sql).then((result) => () => resolve(result)), reject });
        drainSoon();
      }),
    async close() {
      await store.transact(undefined, async () => {});
      // The driver really closes only once its statements are collected, which would leave the latest commits out of
      // the database's own file. Where a reader or a full disk prevents this, they are still safe in the log.
      await sql("PRAGMA busy_timeout = 0");
      await sql("PRAGMA wal_checkpoint(TRUNCATE)").catch(() => {});
      db.close();
    },
  };
  await store.transact(undefined, () => migrate(sql, "INTEGER PRIMARY KEY AUTOINCREMENT"));
  return store;
}

/** Opens the database in `stateDir`, and keeps any other gateway out of that folder until it is closed. */
export async function openSqlite(stateDir: string): Promise<Store> {
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  const lock = lockFolder(stateDir);
  let db: DatabaseSyncInstance | undefined;
  try {
    db = openPrivate(databaseFile(stateDir));
    db.exec(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA busy_timeout = 5000",
    );
    const store = await sqliteStore(db);
    return { transact: store.transact, close: () => store.close().finally(() => lock.close()) };
  } catch (error) {
    db?.close();
    lock.close();
    throw new Refusal(`Cannot open ${databaseFile(stateDir)}. ${messageOf(error)}`);
  }
}

function openPrivate(file: string): DatabaseSyncInstance {
  // Closing any descriptor of a file drops the process's locks on it, so one that exists is left alone.
  if (!existsSync(file)) closeSync(openSync(file, "a", 0o600));
  return new DatabaseSync(file);
}

/** A database's lock dies with its process, so `kill -9` leaves nothing stale. It has its own file so that backups can read. */
function lockFolder(stateDir: string): DatabaseSyncInstance {
  const lock = openPrivate(join(stateDir, "lock"));
  try {
    lock.exec("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    return lock;
  } catch (error) {
    lock.close();
    throw new Refusal(`Another gateway is using ${stateDir} (${messageOf(error)}). Stop it, or use another config.`);
  }
}
