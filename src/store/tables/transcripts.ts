// Entries never change, so a cached window can be short but never wrong: what it lacks is read from the store.
// A large message is kept as a blob, so that forks and repeated histories share it.
import { LRUCache } from "lru-cache";
import type { Entry, Message } from "../../sessions/entries.ts";
import type { Session } from "../records/session.ts";
import type { Sql } from "../store.ts";
import { parseRecord } from "../store.ts";
import type { Blobs } from "./blobs.ts";
import { deleteSome } from "./delete-some.ts";
import type { Sessions } from "./sessions.ts";

const MAX_CACHED_CHARACTERS = 16_000_000;
const MAX_CACHED_WINDOWS = 2000;
/** Below this, sharing a message saves less than it costs. That is sooner for one that is sure to come again. */
const SHARED_FROM_CHARS = { usual: 4000, repeated: 250 };

interface Window {
  from: number;
  entries: Entry[];
  size: number;
}

interface Row {
  seq: number;
  data: string;
  body: string | null;
}

export type TranscriptCache = LRUCache<string, Window>;

export const transcriptCache = (): TranscriptCache =>
  new LRUCache({ max: MAX_CACHED_WINDOWS, maxSize: MAX_CACHED_CHARACTERS, sizeCalculation: ({ size }) => size + 1 });

const entryOf = ({ seq, data, body }: Row): Entry =>
  Object.assign(parseRecord<Entry>(data), body && parseRecord<object>(body), { seq });

/** The transcripts as one transaction sees them. */
export class Transcripts {
  readonly #sql: Sql;
  readonly #sessions: Sessions;
  readonly #blobs: Blobs;
  readonly #cache: TranscriptCache;
  readonly #windows = new Map<string, Window>();

  constructor(sql: Sql, sessions: Sessions, blobs: Blobs, cache: TranscriptCache) {
    this.#sql = sql;
    this.#sessions = sessions;
    this.#blobs = blobs;
    this.#cache = cache;
  }

  /** The entries that the model may see. */
  async window(session: Session): Promise<readonly Entry[]> {
    const { transcript, length } = session;
    const window = this.#known(session);
    for (const row of await this.#read(transcript, window.from + window.entries.length, length)) {
      window.entries.push(entryOf(row));
      window.size += row.data.length + (row.body?.length ?? 0);
    }
    return window.entries;
  }

  async entry(session: Session, seq: number): Promise<Entry | undefined> {
    const window = this.#windows.get(session.transcript);
    return window?.entries[seq - window.from] ?? (await this.range(session, seq, seq + 1))[0];
  }

  /** From `from` up to, but not including, `to`. */
  async range(session: Session, from: number, to: number): Promise<Entry[]> {
    return (await this.#read(session.transcript, from, to)).map(entryOf);
  }

  /** It reads nothing, so a run can still end where its transcript is damaged. */
  async append(session: Session, message: Message, runId: string, at: number, isRepeated = false): Promise<Entry> {
    const { transcript, length: seq } = session;
    const whole = JSON.stringify({ ...message, at, runId });
    const isShared = whole.length >= SHARED_FROM_CHARS[isRepeated ? "repeated" : "usual"];
    const body = isShared ? await this.#blobs.put(transcript, JSON.stringify(message)) : null;
    const data = isShared ? JSON.stringify({ at, runId }) : whole;
    await this.#sql(
      "INSERT INTO entries (transcript, seq, data, body) VALUES (?, ?, ?, ?)",
      transcript,
      seq,
      data,
      body,
    );

    const entry = { ...message, seq, at, runId };
    const window = this.#known(session);
    if (window.from + window.entries.length === seq) {
      window.entries.push(entry);
      window.size += whole.length;
    }
    this.#sessions.update(session, { length: seq + 1 });
    return entry;
  }

  /** Begins an empty transcript with a part of another. Only references to large content are copied. */
  async fork(source: Session, { from, to }: { from: number; to: number }, target: Session): Promise<void> {
    const part = "FROM entries WHERE transcript = ? AND seq >= ? AND seq < ?";
    const copy = `INSERT INTO entries (transcript, seq, data, body) SELECT CAST(? AS TEXT), seq - ?, data, body ${part}`;
    await this.#sql(copy, target.transcript, from, source.transcript, from, to);
    const uses = "INSERT INTO blob_uses (owner, hash) SELECT CAST(? AS TEXT), hash FROM blob_uses WHERE owner = ?";
    await this.#sql(uses, target.transcript, source.transcript);
    this.#sessions.update(target, { length: to - from });
  }

  /** Takes a transcript out of use. Retention erases it once `at` is long enough ago. */
  async retire(session: Session, at: number): Promise<void> {
    await this.#sql(
      "INSERT INTO retired (transcript, session, at) VALUES (?, ?, ?)",
      session.transcript,
      session.key,
      at,
    );
    this.forget(session);
  }

  /** Retires a session's transcript, and makes it and all that it had before due to be erased at once. */
  async retireAll(session: Session): Promise<void> {
    await this.#sql("UPDATE retired SET at = 0 WHERE session = ?", session.key);
    await this.retire(session, 0);
  }

  /** Erases about `limit` rows of the transcripts that were retired before `cutoff`, and gives their number. */
  async erase(cutoff: number, limit: number): Promise<number> {
    const due = await this.#sql<{ transcript: string }>(
      "SELECT transcript FROM retired WHERE at < ? LIMIT ?",
      cutoff,
      limit,
    );
    let left = limit;
    for (const { transcript } of due) {
      left -= await deleteSome(this.#sql, "entries", "transcript, seq", left, "transcript = ?", transcript);
      if (left > 0) left -= await this.#blobs.release(transcript, left);
      if (left <= 0) break;
      await this.#sql("DELETE FROM retired WHERE transcript = ?", transcript);
      if (--left === 0) break;
    }
    return limit - left;
  }

  /** Where others write too, only after the commit: they might put another entry in place of one that was rolled back. */
  remember(): void {
    for (const [transcript, window] of this.#windows) this.#cache.set(transcript, window);
  }

  forget({ transcript }: Session): void {
    this.#windows.delete(transcript);
    this.#cache.delete(transcript);
  }

  /** As much of the start of a window as is in memory. */
  #known({ transcript, windowFrom: from, length }: Session): Window {
    const open = this.#windows.get(transcript);
    if (open?.from === from) return open;
    const cached = this.#cache.get(transcript);
    const window =
      cached?.from === from
        ? { ...cached, entries: cached.entries.slice(0, length - from) }
        : { from, entries: [], size: 0 };
    this.#windows.set(transcript, window);
    return window;
  }

  async #read(transcript: string, from: number, to: number): Promise<Row[]> {
    if (from >= to) return [];
    const query = `SELECT seq, entries.data, blobs.data AS body FROM entries LEFT JOIN blobs ON hash = body
                   WHERE transcript = ? AND seq >= ? AND seq < ? ORDER BY seq`;
    return this.#sql(query, transcript, from, to);
  }
}
