// The database file of a single gateway, and the lock that keeps a second one out.
import { closeSync, existsSync, mkdirSync, openSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { messageOf, Refusal } from "../../base/errors.ts";
import type { Migrating } from "../migrations/migration.ts";
import { RecordsInMemory } from "../records-in-memory.ts";
import type { Store } from "../store.ts";
import { sqliteStore } from "./store.ts";

export const databaseFile = (stateDir: string): string => join(stateDir, "ramify.db");

/** Opens the database in `stateDir`, and keeps any other gateway out of that folder until it is closed. */
export async function openSqlite(stateDir: string, report: Migrating["report"] = () => {}): Promise<Store> {
  mkdirSync(stateDir, { recursive: true, mode: 0o700 });
  const file = databaseFile(stateDir);
  const lock = lockFolder(stateDir);
  let db: DatabaseSyncInstance | undefined;
  try {
    db = openPrivate(file);
    db.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA busy_timeout = 5000");
    // Steps rewrite the same pages, and a checkpoint copies each only once. This is a log of 16 MB.
    db.exec("PRAGMA wal_autocheckpoint = 4000");
    const { ino } = statSync(file);
    // SQLite would go on writing to a file that has been deleted, and all of that would be gone at the next start.
    const isInPlace = (): boolean => statSync(file, { throwIfNoEntry: false })?.ino === ino;
    const store = await sqliteStore(db, { report, isInPlace, memory: new RecordsInMemory() });
    // Only now, since a migration's scratch data can be as large as the database.
    db.exec("PRAGMA temp_store = MEMORY");
    return { ...store, close: () => store.close().finally(() => lock.close()) };
  } catch (error) {
    db?.close();
    lock.close();
    throw new Refusal(`Cannot open ${file}. ${messageOf(error)}`);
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
