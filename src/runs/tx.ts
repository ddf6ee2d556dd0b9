// Every change to a tree is made in a `Tx`. Nothing that it tells the outside gets out before its commit.
import type { Clock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import type { LiveSettings, Settings } from "../config/settings.ts";
import type { Job, Scheduler } from "../lanes/scheduler.ts";
import type { Entry, Message } from "../sessions/entries.ts";
import type { Run, Session } from "../store/records.ts";
import type { Sql, Store } from "../store/store.ts";
import { Tables } from "../store/tables.ts";
import { type TranscriptCache, Transcripts } from "../store/transcripts.ts";
import type { Bus, Signal } from "./bus.ts";
import type { EventName, PayloadOf, SessionEvent } from "./events.ts";

const EVENTS_A_STATEMENT = 8;

export interface Core {
  settings: LiveSettings;
  store: Store;
  scheduler: Scheduler;
  bus: Bus;
  clock: Clock;
  log: Log;
  transcripts: TranscriptCache;
  redact(text: string): string;
}

export const jobOf = ({ id, root, session }: Run): Job => ({
  run: id,
  root,
  lane: session === root ? "main" : "subagent",
});

export class Tx extends Tables {
  readonly core: Core;
  /** The tree that it has locked, or "". */
  readonly root: string;
  readonly settings: Settings;
  readonly now: number;
  readonly transcripts: Transcripts;
  readonly #signals: Signal[] = [];
  readonly #log: SessionEvent[] = [];
  readonly #wakes = new Map<Run, number>();

  constructor(core: Core, root: string, sql: Sql) {
    super(sql);
    this.core = core;
    this.root = root;
    this.settings = core.settings.current();
    this.now = core.clock.now();
    this.transcripts = new Transcripts(this, core.transcripts);
  }

  append(session: Session, run: Run, message: Message): Promise<Entry> {
    return this.transcripts.append(session, message, run.id, this.now);
  }

  emit<Name extends EventName>(name: Name, payload: PayloadOf<Name>): void {
    const event = { event: name, payload, root: this.root, at: this.now } as SessionEvent;
    if (name !== "session.activity") this.#log.push(event);
    this.signal({ type: "event", event });
  }

  signal(signal: Signal): void {
    this.#signals.push(signal);
  }

  wake(run: Run, at: number): void {
    this.#wakes.set(run, at);
  }

  override async flush(): Promise<void> {
    await super.flush();
    while (this.#log.length > 0) {
      const events = this.#log.splice(0, EVENTS_A_STATEMENT);
      const rows = await this.sql<{ seq: number }>(
        `INSERT INTO events (data, root, at) VALUES (?, ?, ?)${", (?, ?, ?)".repeat(events.length - 1)} RETURNING seq`,
        ...events.flatMap((event) => [JSON.stringify(event), event.root, event.at]),
      );
      rows.sort((a, b) => a.seq - b.seq);
      for (const [index, event] of events.entries()) event.seq = rows[index]?.seq;
    }
  }

  committed(): void {
    this.transcripts.remember();
    for (const signal of this.#signals) this.core.bus.publish(signal);
    for (const [run, at] of this.#wakes) if (run.state !== "ended") this.core.scheduler.wake(jobOf(run), at);
  }
}

/** Runs `body` with the tree `root` to itself. Without a root it may only read, or write rows that no tree shares. */
export async function transact<Result>(
  core: Core,
  root: string | undefined,
  body: (tx: Tx) => Promise<Result>,
): Promise<Result> {
  const { tx, result } = await core.store.transact(root, async (sql) => {
    const tx = new Tx(core, root ?? "", sql);
    const result = await body(tx);
    await tx.flush();
    return { tx, result };
  });
  tx.committed();
  return result;
}

export const read = <Result>(core: Core, body: (tx: Tx) => Promise<Result>): Promise<Result> =>
  transact(core, undefined, body);
