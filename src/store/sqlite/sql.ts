// The store's SQL on one SQLite connection, and its errors sorted by what can be done about them.
import type { DatabaseSyncInstance } from "@photostructure/sqlite";
import { messageOf } from "../../base/errors.ts";
import { type Sql, StoreError, type Value } from "../store.ts";

/** The driver gives no code with most errors, but SQLite's words for each are fixed. */
const PASSING = /database or disk is full|disk I\/O error|is locked|out of memory|readonly database|unable to open/;
const DAMAGE = /disk image is malformed|malformed database schema|not a database/;

/** An insert that gives back a row for each that it made, with at most its serial number. */
const NUMBERING = /^(INSERT .*) RETURNING (seq|1)$/s;

type Statement = (parameters: Value[]) => unknown[];

function prepare(db: DatabaseSyncInstance, text: string, onWrite: () => void): Statement {
  const [, insert] = NUMBERING.exec(text) ?? [];
  const statement = db.prepare(insert ?? text);
  if (text.startsWith("SELECT")) return (parameters) => statement.all(...parameters);
  return (parameters) => {
    onWrite();
    if (!insert) return statement.all(...parameters);
    // RETURNING builds a temporary table, which costs more than the insert. Its rows are numbered one after another.
    const { changes, lastInsertRowid } = statement.run(...parameters);
    const rows = [];
    for (let back = Number(changes) - 1; back >= 0; back--) rows.push({ seq: Number(lastInsertRowid) - back });
    return rows;
  };
}

/** `onWrite` hears of each statement that is not a query. */
export function sqlOn(db: DatabaseSyncInstance, onWrite: () => void): Sql {
  const statements = new Map<string, Statement>();
  return async <Row>(text: string, ...parameters: Value[]) => {
    try {
      let statement = statements.get(text);
      if (!statement) {
        statement = prepare(db, text, onWrite);
        statements.set(text, statement);
      }
      return statement(parameters) as Row[];
    } catch (error) {
      const cause = messageOf(error);
      throw new StoreError(cause, PASSING.test(cause) ? "passing" : DAMAGE.test(cause) ? "damage" : "bug");
    }
  };
}
