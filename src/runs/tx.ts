// Every change to a tree is made in a `Tx`. Nothing that it tells the outside gets out before its commit.
import type { Clock } from "../base/clock.ts";
import { pause } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import type { LiveSettings, Settings } from "../config/settings.ts";
import type { Job, Scheduler } from "../lanes/scheduler.ts";
import { notYours } from "../people/ownership.ts";
import { hasPeople } from "../people/principal.ts";
import type { Entry, Message } from "../sessions/entries.ts";
import type { Run } from "../store/records/run.ts";
import type { Session } from "../store/records/session.ts";
import type { RecordsInMemory } from "../store/records-in-memory.ts";
import type { Sql, Store } from "../store/store.ts";
import { isPassing } from "../store/store.ts";
import type { TranscriptCache } from "../store/tables/transcripts.ts";
import { Tables } from "../store/tables.ts";
import type { Bus, Signal } from "./bus.ts";
import type { EventName, PayloadOf, SessionEvent } from "./events.ts";
import { FLEETING } from "./events.ts";
import type { Replies } from "./replies.ts";
import type { Tracer } from "./tracer.ts";
import { kindOf } from "./tree/kinds.ts";

export const STORE_RETRY_MS = 1000;
const STORE_PATIENCE_MS = 120 * 60_000;
/** A transaction's allowance, counted in rows deleted or the like of that. It is about 10 ms of work. */
export const ALLOWANCE = 1000;

export interface Core {
  settings: LiveSettings;
  store: Store;
  scheduler: Scheduler;
  bus: Bus;
  clock: Clock;
  log: Log;
  transcripts: TranscriptCache;
  replies: Replies;
  tracer?: Tracer;
  allowance: number;
  /** When this gateway started. */
  startedAt: number;
  /** It serves this member's client. No other conversation than theirs is found through it, and none can be locked. */
  member?: string;
  /** Aborts when the gateway begins to close. */
  closing: AbortSignal;
  /** For logs and errors. */
  redact(text: string): string;
  /** For tool results, messages and notes. It leaves the secrets that could be ordinary words. */
  redactContent(text: string): string;
}

export const jobOf = (run: Run): Job => ({ run: run.id, root: run.root, lane: kindOf(run).lane });

export class Tx extends Tables {
  readonly core: Core;
  /** The tree that it has locked, or "". */
  readonly root: string;
  /** The person whose conversation that is. */
  owner: string | undefined;
  readonly settings: Settings;
  readonly now: number;
  /** Work that grows with a tree takes from this, and leaves the rest to another transaction once it is spent. */
  allowance: number;
  /** Only a store that is its database's one writer gives a transaction a memory. */
  readonly #isOnlyWriter: boolean;
  readonly #signals: Signal[] = [];
  readonly #wakes = new Map<Run, { at: number; mayBeAhead: boolean }>();

  constructor(core: Core, root: string, sql: Sql, memory?: RecordsInMemory) {
    super(sql, core.transcripts, core.member, memory);
    this.core = core;
    this.root = root;
    this.settings = core.settings.current();
    this.now = core.clock.now();
    this.allowance = core.allowance;
    this.#isOnlyWriter = memory !== undefined;
  }

  append(session: Session, run: Run, message: Message): Promise<Entry> {
    return this.transcripts.append(session, message, run.id, this.now);
  }

  emit<Name extends EventName>(name: Name, payload: PayloadOf<Name>): void {
    const event = { event: name, payload, root: this.root, owner: this.owner, at: this.now } as SessionEvent;
    if (!FLEETING.includes(name)) this.events.add(event);
    this.signal({ type: "event", event });
  }

  /** For what was found by an id, and not through its session: whether it exists for whoever asks. */
  async reaches({ root }: { root: string }): Promise<boolean> {
    return this.core.member === undefined || (await this.sessions.find(root)) !== undefined;
  }

  signal(signal: Signal): void {
    this.#signals.push(signal);
  }

  /** A run that is woken ahead of the commit is claimed in it. If the commit fails, the wake-up was a spare one. */
  wake(run: Run, at: number, mayBeAhead = false): void {
    this.#wakes.set(run, { at, mayBeAhead });
  }

  async finish(): Promise<void> {
    await this.flush();
    // An entry that is rolled back then stays past its transcript's end, until this gateway replaces it.
    if (this.#isOnlyWriter) this.transcripts.remember();
    // An event only tells. Any other signal may change what the run will find.
    if (!this.core.scheduler.isLocal || this.#signals.some(({ type }) => type !== "event")) return;
    for (const [run, { mayBeAhead }] of this.#wakes) if (mayBeAhead) this.#sendWake(run);
  }

  committed(): void {
    if (!this.#isOnlyWriter) this.transcripts.remember();
    for (const signal of this.#signals) this.core.bus.publish(signal);
    for (const run of this.#wakes.keys()) this.#sendWake(run);
  }

  #sendWake(run: Run): void {
    if (!run.end) this.core.scheduler.wake(jobOf(run), this.#wakes.get(run)?.at);
    this.#wakes.delete(run);
  }
}

type Body<Result> = (tx: Tx) => Promise<Result>;

/** Runs `body` with the tree `root` to itself. Without a root it may only read, or write rows that no tree shares. */
export async function transact<Result>(core: Core, root: string | undefined, body: Body<Result>): Promise<Result> {
  const { tx, result } = await core.store.transact(root, async (sql, memory) => {
    const tx = new Tx(core, root ?? "", sql, memory);
    if (root && (core.member || hasPeople(tx.settings.config))) {
      const owner = await tx.sessions.storedOwnerOf(root);
      if (core.member && owner !== undefined && owner !== core.member) throw notYours(root);
      tx.owner = owner ?? undefined;
    }
    const result = await body(tx);
    await tx.finish();
    return { tx, result };
  });
  tx.committed();
  return result;
}

export const read = <Result>(core: Core, body: Body<Result>): Promise<Result> => transact(core, undefined, body);

/** Reads a long list, a page to a transaction. `next` is given the last row so far. */
export async function* pagesOf<Row>(core: Core, next: (tx: Tx, last?: Row) => Promise<Row[]>): AsyncGenerator<Row[]> {
  let page: Row[] = [];
  for (;;) {
    page = await read(core, (tx) => next(tx, page.at(-1)));
    if (page.length === 0) return;
    yield page;
  }
}

/** For work that was paid for, or is half done: it is not thrown away for a full disk or a lost connection. */
export async function transactPatiently<Result>(
  core: Core,
  root: string,
  giveUp: AbortSignal,
  body: Body<Result>,
): Promise<Result> {
  const { clock } = core;
  for (const deadline = clock.monotonic() + STORE_PATIENCE_MS; ; ) {
    try {
      return await transact(core, root, body);
    } catch (error) {
      if (!isPassing(error) || giveUp.aborted || clock.monotonic() > deadline) throw error;
      core.log.error(`A step in ${root} cannot be stored yet. ${error.message}`, { session: root });
      await pause(clock, STORE_RETRY_MS, giveUp);
    }
  }
}
