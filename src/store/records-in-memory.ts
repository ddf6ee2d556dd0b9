// The records that transactions have lately read or written, so that the next step of a run need not read them again,
// and one that many steps change is written once for their commit. Only a store that is its database's one writer can
// have these. It forgets them all whenever it rolls back.
import type { Sql } from "./store.ts";

/** Of JSON. At this much it starts again from nothing, which costs a few reads. */
const MAX_CHARS = 4_000_000;

interface Kept {
  readonly table: string;
  readonly id: string;
  record: object;
  chars: number;
}

export class RecordsInMemory {
  /** How often a record has been put off. */
  changes = 0;
  readonly #tables = new Map<string, Map<string, Kept>>();
  readonly #unwritten = new Set<Kept>();
  #chars = 0;

  /** A copy, which the transaction may change. The parts of a record are replaced and never changed, so they are shared. */
  get<Row extends object>(table: string, id: string): Row | undefined {
    const kept = this.#tables.get(table)?.get(id);
    return kept && ({ ...kept.record } as Row);
  }

  /** For a record as the database has it. */
  set(table: string, id: string, record: object, chars: number): void {
    const kept = this.#keep(table, id, record);
    this.#chars += chars - kept.chars;
    kept.chars = chars;
    this.#unwritten.delete(kept);
  }

  /** For a change that no column shows, and that no query can therefore miss. */
  putOff(table: string, id: string, record: object): void {
    this.#unwritten.add(this.#keep(table, id, record));
    this.changes++;
  }

  delete(table: string, id: string): void {
    const kept = this.#tables.get(table)?.get(id);
    if (!kept) return;
    this.#tables.get(table)?.delete(id);
    this.#unwritten.delete(kept);
  }

  /** Before each commit. */
  async write(sql: Sql): Promise<void> {
    for (const { table, id, record } of this.#unwritten) {
      const json = JSON.stringify(record);
      await sql(`UPDATE ${table} SET record = ? WHERE id = ?`, json, id);
      this.set(table, id, record, json.length);
    }
    if (this.#chars > MAX_CHARS) this.clear();
  }

  clear(): void {
    this.#tables.clear();
    this.#unwritten.clear();
    this.#chars = 0;
  }

  #keep(table: string, id: string, record: object): Kept {
    const rows = this.#tables.get(table) ?? new Map<string, Kept>();
    const kept = rows.get(id) ?? { table, id, record, chars: 0 };
    kept.record = record;
    this.#tables.set(table, rows.set(id, kept));
    return kept;
  }
}
