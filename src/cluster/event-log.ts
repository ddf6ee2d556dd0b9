// A node's place in the event log. Numbers are given out before the commit, so across trees they arrive out of order,
// and the place is the set of those heard lately.
import { LRUCache } from "lru-cache";
import type pg from "pg";
import type { SessionEvent } from "../runs/events.ts";

/** Far more than can be uncommitted at one moment. */
const LOOK_BACK = 5000;
const PAGE = 500;

export class EventLog {
  readonly #deliver: (event: SessionEvent) => Promise<void>;
  readonly #heard = new LRUCache<number, true>({ max: 2 * LOOK_BACK });
  #floor: number | undefined;

  constructor(deliver: (event: SessionEvent) => Promise<void>) {
    this.#deliver = deliver;
  }

  /** An event that is too large for a notification comes without its `data`. */
  async hear(client: pg.Client, seq: number, data: string): Promise<void> {
    if (this.#heard.has(seq)) return;
    const json = data || (await client.query("SELECT data FROM events WHERE seq = $1", [seq])).rows[0]?.data;
    this.#heard.set(seq, true);
    this.#floor = Math.max(this.#floor ?? 0, seq - LOOK_BACK);
    if (json) await this.#deliver({ ...JSON.parse(json), seq });
  }

  /** Delivers what was committed while the node was not listening. */
  async catchUp(client: pg.Client): Promise<void> {
    this.#floor ??= Number((await client.query("SELECT max(seq) FROM events")).rows[0].max);
    for (;;) {
      const { rows } = await client.query(
        "SELECT seq, data FROM events WHERE seq > $1 AND seq <> ALL($2) ORDER BY seq LIMIT $3",
        [this.#floor, [...this.#heard.keys()], PAGE],
      );
      for (const { seq, data } of rows) await this.hear(client, Number(seq), data);
      if (rows.length < PAGE) return;
    }
  }
}
