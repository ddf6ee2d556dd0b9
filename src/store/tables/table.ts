// Records with an id, as one transaction sees them. Each is loaded once, so all code in the transaction shares one
// object and no stale copy can overwrite a change. Writes are gathered, and go out before a query and at the end.
import assert from "node:assert";
import type { RecordsInMemory } from "../records-in-memory.ts";
import type { Sql, Value } from "../store.ts";
import { parseRecord } from "../store.ts";
import { limitedDelete } from "./delete-some.ts";

export interface TableSpec<Row> {
  name: string;
  idOf(row: Row): string;
  /** The columns beside `record`. */
  columnsOf(row: Row): Record<string, Value>;
  /** For records that every step handles. Laid over one blank, they share a hidden class, and their code stays optimised. */
  blank?: Partial<Row>;
}

/** A field that is left out is kept all the same. */
export const blankOf = <Row>(fields: readonly (keyof Row)[]): Partial<Row> =>
  Object.fromEntries(fields.map((field) => [field, undefined])) as Partial<Row>;

/** Each table's queries are the methods of its subclass. */
export class Table<Row extends object> {
  protected readonly sql: Sql;
  readonly #spec: TableSpec<Row>;
  readonly #memory: RecordsInMemory | undefined;
  readonly #rows = new Map<string, Row>();
  /** Changed rows, each with its columns as they are stored; a new row has none. */
  readonly #changed = new Map<Row, Record<string, Value> | undefined>();

  constructor(sql: Sql, spec: TableSpec<Row>, memory?: RecordsInMemory) {
    this.sql = sql;
    this.#spec = spec;
    this.#memory = memory;
  }

  async find(id: string): Promise<Row | undefined> {
    return this.#known(id) ?? (await this.#select("id = ?", [id], this.#memory))[0];
  }

  /** For a row that another row refers to, and that therefore exists. */
  async get(id: string): Promise<Row> {
    return (await this.find(id)) ?? assert.fail(`${this.#spec.name} has no row ${id}`);
  }

  protected async where(clause: string, ...parameters: Value[]): Promise<Row[]> {
    await this.flush(clause);
    return this.#select(clause, parameters);
  }

  protected async count(clause: string, ...parameters: Value[]): Promise<number> {
    await this.flush(clause);
    const [row] = await this.sql<{ n: number }>(
      `SELECT count(*) AS n FROM ${this.#spec.name} WHERE ${clause}`,
      ...parameters,
    );
    return row?.n ?? 0;
  }

  /** Without reading their records. */
  protected async ids(clause: string, ...parameters: Value[]): Promise<string[]> {
    await this.flush(clause);
    const rows = await this.sql<{ id: string }>(`SELECT id FROM ${this.#spec.name} WHERE ${clause}`, ...parameters);
    return rows.map(({ id }) => id);
  }

  /** Deletes up to `limit` rows, and gives their number. */
  protected async removeSome(limit: number, clause: string, ...parameters: Value[]): Promise<number> {
    await this.flush();
    const { name } = this.#spec;
    const removed = await this.sql<{ id: string }>(limitedDelete(name, "id", clause), ...parameters, limit);
    for (const { id } of removed) this.#memory?.delete(name, id);
    return removed.length;
  }

  add(fields: Row): Row {
    const row = this.#shaped(fields);
    this.#rows.set(this.#spec.idOf(row), row);
    this.#changed.set(row, undefined);
    return row;
  }

  /** The only way to change a record: their fields are read-only. */
  update(row: Row, change: Partial<Row>): void {
    if (!this.#changed.has(row)) this.#changed.set(row, this.#spec.columnsOf(row));
    Object.assign(row, change);
  }

  async remove(row: Row): Promise<void> {
    const isNew = this.#changed.has(row) && !this.#changed.get(row);
    this.#rows.delete(this.#spec.idOf(row));
    this.#changed.delete(row);
    this.#memory?.delete(this.#spec.name, this.#spec.idOf(row));
    if (!isNew) await this.sql(`DELETE FROM ${this.#spec.name} WHERE id = ?`, this.#spec.idOf(row));
  }

  get hasChanges(): boolean {
    return this.#changed.size > 0;
  }

  /** For the sake of a `query`, a row is written only if it is new, or if the query names a column that has changed. */
  async flush(query?: string): Promise<void> {
    const { name, idOf, columnsOf } = this.#spec;
    for (const [row, stored] of this.#changed) {
      const columns = columnsOf(row);
      // Setting a column rewrites its indexes even when the value is the same.
      const names = Object.keys(columns).filter((column) => columns[column] !== stored?.[column]);
      if (query && stored && !names.some((column) => query.includes(column))) continue;
      this.#changed.delete(row);
      if (this.#memory && names.length === 0) {
        this.#memory.putOff(name, idOf(row), row);
        continue;
      }
      const record = JSON.stringify(row);
      const statement = stored
        ? `UPDATE ${name} SET ${["record", ...names].join(" = ?, ")} = ? WHERE id = ?`
        : `INSERT INTO ${name} (record, ${names.join(", ")}, id) VALUES (?, ${"?, ".repeat(names.length)}?)`;
      await this.sql(statement, record, ...names.map((column) => columns[column] ?? null), idOf(row));
      this.#memory?.set(name, idOf(row), row, record.length);
    }
  }

  #shaped(fields: Row): Row {
    const { blank } = this.#spec;
    return blank ? { ...blank, ...fields } : fields;
  }

  #known(id: string): Row | undefined {
    const loaded = this.#rows.get(id);
    if (loaded) return loaded;
    const row = this.#memory?.get<Row>(this.#spec.name, id);
    if (row) this.#rows.set(id, row);
    return row;
  }

  /** Lists are not kept in `memory`, where they would push out the records of the runs at work. */
  async #select(clause: string, parameters: Value[], memory?: RecordsInMemory): Promise<Row[]> {
    const { name } = this.#spec;
    const query = `SELECT id, record FROM ${name} WHERE ${clause}`;
    const found = await this.sql<{ id: string; record: string }>(query, ...parameters);
    return found.map(({ id, record }) => {
      const row = this.#known(id) ?? this.#shaped(parseRecord<Row>(record));
      this.#rows.set(id, row);
      memory?.set(name, id, { ...row }, record.length);
      return row;
    });
  }
}
