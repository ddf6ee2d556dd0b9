import pg from "pg";
import { messageOf } from "../base/errors.ts";

const CONNECT_MS = 5000;

/** Why `url` lets nobody log in, or undefined if it does. */
export async function postgresProblem(url: string): Promise<string | undefined> {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: CONNECT_MS });
  try {
    await client.connect();
    return undefined;
  } catch (error) {
    return messageOf(error);
  } finally {
    await client.end();
  }
}
