// The open conversation. A live event only says that there is something to read: the log is read on from a cursor,
// and then the sessions that it names. Following along and catching up are therefore the same code.
import type { EventOf, ResultOf } from "../../client/client.ts";
import type { Link } from "./link.ts";
import { empties, type Logged, readLog } from "./log.ts";
import { listUnfinished, type Row, readRows } from "./rows.ts";
import { Story } from "./story.ts";
import { Transcript } from "./transcript.ts";

/** What was written on this page. No transcript has it until it is read, nor ever if it is a command. */
export interface Sent {
  sessionKey: string;
  runId: string;
  text: string;
}

export interface Card {
  transcript: Transcript;
  details?: ResultOf<"sessions.describe">;
}

export class Conversation {
  readonly key: string;
  readonly rows = new Map<string, Row>();
  readonly transcript: Transcript;
  /** The text so far of each reply that is being written, by run. */
  readonly streams = new Map<string, string>();
  story: Story;
  sent: readonly Sent[] = [];
  card: Card | undefined;
  /** Rises whenever the rows or the story may have changed. */
  version = 0;
  readonly #link: Link;
  #cursor: number | undefined;
  /** Sessions that may have changed in a way that the log does not tell of. */
  #stale = new Set<string>();

  constructor(link: Link, key: string) {
    this.#link = link;
    this.key = key;
    this.transcript = new Transcript(link, key);
    this.story = new Story(key);
  }

  get isLoaded(): boolean {
    return this.version > 0;
  }

  /** Has the next `read` include a session. One that is not known yet comes with the log. */
  touch(key: string): void {
    if (this.rows.has(key)) this.#stale.add(key);
  }

  /** No event tells of a tool's result or of a message being read. Says whether anything is running. */
  touchRunning(): boolean {
    const { running } = this.story;
    for (const key of running) this.touch(key);
    return running.size > 0;
  }

  /** Deltas and activity are not logged, so whatever there was of them during a break is lost. */
  resume(): void {
    this.streams.clear();
    for (const { key, state } of this.rows.values()) if (state !== "ended") this.touch(key);
  }

  stream({ runId, deltaText, replace }: Extract<EventOf<"chat">, { state: "delta" }>): void {
    if (this.story.endings.has(runId)) return;
    this.streams.set(runId, (replace ? "" : (this.streams.get(runId) ?? "")) + deltaText);
  }

  openCard(key: string | undefined): void {
    if (key === this.card?.transcript.key) return;
    this.card = key === undefined ? undefined : { transcript: new Transcript(this.#link, key) };
  }

  /** One at a time. The cursor moves only once all is read, so a read that fails can simply be made again. */
  async read(): Promise<void> {
    const stale = this.#stale;
    this.#stale = new Set();
    try {
      const events = await readLog(this.#link, this.key, this.#cursor);
      const changed = new Set([...stale, ...(await this.#changedBy(events))]);
      const wasReset = (key: string) => events.some((event) => empties(event, key));
      const rows = await readRows(this.#link, changed, this.rows);
      if (changed.has(this.key)) await this.transcript.readLatest(wasReset(this.key));
      if (this.card) {
        const { key } = this.card.transcript;
        if (rows.has(key) && !rows.get(key)) this.card = undefined;
        else if (changed.has(key) || !this.card.details) await this.#readCard(this.card, wasReset(key));
      }

      for (const [key, row] of rows) row ? this.rows.set(key, row) : this.rows.delete(key);
      for (const event of events) this.#apply(event);
      this.version++;
    } catch (error) {
      for (const key of stale) this.#stale.add(key);
      throw error;
    }
  }

  async #changedBy(events: readonly Logged[]): Promise<string[]> {
    const named = events.map(({ payload }) => payload.sessionKey);
    if (!this.isLoaded) {
      // An agent may have been waiting since before the first event that is read.
      const unfinished = await listUnfinished(this.#link, { root: this.key });
      return [this.key, ...named, ...unfinished.map(({ key }) => key)];
    }
    // A deletion takes a whole branch, and names only its top.
    const isPruned = events.some(({ event, payload }) => event === "session.changed" && payload.change === "deleted");
    return isPruned ? [...named, ...this.rows.keys()] : named;
  }

  async #readCard(card: Card, wasReset: boolean): Promise<void> {
    const { transcript } = card;
    const details = await this.#link.request("sessions.describe", { key: transcript.key });
    await transcript.readLatest(wasReset);
    card.details = details;
  }

  #apply(event: Logged): void {
    this.#cursor = event.seq;
    // By now the transcript has the reply, so it takes the stream's place with no gap between them.
    if (event.event === "chat") this.streams.delete(event.payload.runId);
    if (empties(event, this.key)) this.#startAfresh();
    else this.story.add(event);
  }

  #startAfresh(): void {
    const { endings } = this.story;
    // The `/reset` itself has yet to be answered, and stays. A deletion takes the log too, and leaves no way to tell.
    this.sent = this.rows.has(this.key) ? this.sent.filter(({ runId }) => !endings.has(runId)) : [];
    this.story = new Story(this.key);
    this.streams.clear();
    this.card = undefined;
  }
}
