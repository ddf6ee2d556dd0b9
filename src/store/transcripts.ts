// Entries never change, so a cached window can be short but never wrong: what it lacks is read from the store.
import { LRUCache } from "lru-cache";
import type { Entry, Message } from "../sessions/entries.ts";
import type { Session } from "./records.ts";
import type { Tables } from "./tables.ts";

const MAX_CACHED_CHARACTERS = 16_000_000;
const MAX_CACHED_WINDOWS = 2000;

interface Window {
  from: number;
  entries: Entry[];
  size: number;
}

export type TranscriptCache = LRUCache<string, Window>;

export const transcriptCache = (): TranscriptCache =>
  new LRUCache({ max: MAX_CACHED_WINDOWS, maxSize: MAX_CACHED_CHARACTERS, sizeCalculation: ({ size }) => size + 1 });

/** The transcripts as one transaction sees them. */
export class Transcripts {
  readonly #tables: Tables;
  readonly #cache: TranscriptCache;
  readonly #windows = new Map<string, Window>();

  constructor(tables: Tables, cache: TranscriptCache) {
    this.#tables = tables;
    this.#cache = cache;
  }

  /** The entries that the model may see. */
  async window(session: Session): Promise<readonly Entry[]> {
    return (await this.#load(session)).entries;
  }

  async entry(session: Session, seq: number): Promise<Entry | undefined> {
    const window = this.#windows.get(session.transcript);
    return window?.entries[seq - window.from] ?? (await this.range(session, seq, seq + 1))[0];
  }

  /** From `from` up to, but not including, `to`. */
  async range(session: Session, from: number, to: number): Promise<Entry[]> {
    return (await this.#read(session, from, to)).map(({ data }) => JSON.parse(data));
  }

  async append(session: Session, message: Message, runId: string, at: number): Promise<Entry> {
    const window = await this.#load(session);
    const entry = { ...message, seq: session.length, at, runId };
    const data = JSON.stringify(entry);
    await this.#tables.sql(
      "INSERT INTO entries (transcript, seq, data) VALUES (?, ?, ?)",
      session.transcript,
      entry.seq,
      data,
    );
    this.#tables.sessions.update(session, { length: session.length + 1 });
    window.entries.push(entry);
    window.size += data.length;
    return entry;
  }

  /** Only after the commit: an entry that was rolled back must not be remembered. */
  remember(): void {
    for (const [transcript, window] of this.#windows) this.#cache.set(transcript, window);
  }

  forget({ transcript }: Session): void {
    this.#windows.delete(transcript);
    this.#cache.delete(transcript);
  }

  async #load(session: Session): Promise<Window> {
    const { transcript, windowFrom: from, length } = session;
    const open = this.#windows.get(transcript);
    if (open?.from === from) return open;
    const cached = this.#cache.get(transcript);
    const window =
      cached?.from === from
        ? { ...cached, entries: cached.entries.slice(0, length - from) }
        : { from, entries: [], size: 0 };
    for (const { data } of await this.#read(session, from + window.entries.length, length)) {
      window.entries.push(JSON.parse(data));
      window.size += data.length;
    }
    this.#windows.set(transcript, window);
    return window;
  }

  async #read({ transcript }: Session, from: number, to: number): Promise<{ data: string }[]> {
    if (from >= to) return [];
    return this.#tables.sql(
      "SELECT data FROM entries WHERE transcript = ? AND seq >= ? AND seq < ? ORDER BY seq",
      transcript,
      from,
      to,
    );
  }
}
