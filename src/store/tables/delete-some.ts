import type { Sql, Value } from "../store.ts";

/** Its last parameter is the most rows to delete. It gives back their keys. */
export const limitedDelete = (table: string, key: string, clause: string): string =>
  `DELETE FROM ${table} WHERE (${key}) IN (SELECT ${key} FROM ${table} WHERE ${clause} LIMIT ?) RETURNING ${key}`;

/** Deletes up to `limit` of the rows that fit `clause`, and gives their number. */
export async function deleteSome(
  sql: Sql,
  table: string,
  key: string,
  limit: number,
  clause: string,
  ...parameters: Value[]
): Promise<number> {
  return (await sql(limitedDelete(table, key, clause), ...parameters, limit)).length;
}
