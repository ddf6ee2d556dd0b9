// Each script works in a thread of its own, so that no other conversation notices it. The threads are only a cache:
// one that has been idle for long, or crowded out, is ended, and built again when its workflow next has a result.
// A thread is slow to start, so the last whose workflow has ended is kept for a minute, for the next.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { LRUCache } from "lru-cache";
import {
  type Exchange,
  type Interpreter,
  type Interpreters,
  type Program,
  SCRIPT_LIMITS,
  TOO_SLOW,
  type Turn,
} from "./script.ts";

const MAX_IDLE_THREADS = 16;
const IDLE_MS = 10 * 60_000;
const SPARE = "";
const SPARE_MS = 60_000;
/** The interpreter stops a slow script by itself, except inside one of the few built-ins that never ask it. */
const STUCK_MS = SCRIPT_LIMITS.seconds * 2000;

class Thread implements Interpreter {
  next = 0;
  page: number | undefined;
  readonly #worker: Worker;
  /** Raised by the thread for each result that it has worked through. */
  readonly #beats = new Int32Array(new SharedArrayBuffer(4));
  readonly #ended = new AbortController();

  constructor() {
    this.#worker = new Worker(new URL("script.js", import.meta.url), {
      workerData: this.#beats,
      env: {},
      execArgv: [],
      // QuickJS must run out of its own stack first, to be able to name the line.
      resourceLimits: { stackSizeMb: 16, maxYoungGenerationSizeMb: 8 },
    });
    this.#worker.on("error", (error) => this.#end(error));
  }

  get isClosed(): boolean {
    return this.#ended.signal.aborted;
  }

  load(program: Program): void {
    this.next = 0;
    this.page = undefined;
    this.#worker.postMessage(program);
  }

  async exchange(exchange: Exchange): Promise<Turn> {
    const { signal } = this.#ended;
    let beats = Atomics.load(this.#beats, 0);
    const watchdog = setInterval(() => {
      if (beats === Atomics.load(this.#beats, 0)) this.#end(new Error(TOO_SLOW));
      beats = Atomics.load(this.#beats, 0);
    }, STUCK_MS);
    try {
      this.#worker.postMessage(exchange);
      return (await once(this.#worker, "message", { signal }))[0];
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      clearInterval(watchdog);
    }
  }

  readonly close = (): void => this.#end(CLOSED);

  #end(reason: unknown): void {
    this.#ended.abort(reason);
    void this.#worker.terminate();
  }
}

const CLOSED = new Error("its interpreter was closed");

export function threadedInterpreters(): Interpreters & { close(): void } {
  const idle = new LRUCache<string, Thread>({
    max: MAX_IDLE_THREADS,
    ttl: IDLE_MS,
    ttlAutopurge: true,
    dispose: (thread, _, reason) => reason === "delete" || thread.close(),
  });
  let isClosed = false;

  function take(key: string): Thread | undefined {
    const thread = idle.get(key);
    idle.delete(key);
    return thread?.isClosed ? undefined : thread;
  }

  function spare(thread: Thread | undefined): void {
    if (isClosed) thread?.close();
    else if (thread) idle.set(SPARE, thread, { ttl: SPARE_MS });
  }

  return {
    prepare: () => spare(take(SPARE) ?? new Thread()),
    close() {
      isClosed = true;
      for (const key of [...idle.keys()]) take(key)?.close();
    },
    async use(run, { program, signal, lifetime }, body) {
      const kept = take(run);
      const thread = kept ?? take(SPARE) ?? new Thread();
      if (!kept) lifetime.addEventListener("abort", () => spare(take(run)));
      signal.addEventListener("abort", thread.close);
      try {
        signal.throwIfAborted();
        if (!kept) thread.load(await program());
        const value = await body(thread);
        if (lifetime.aborted) thread.close();
        else idle.set(run, thread);
        return value;
      } catch (error) {
        thread.close();
        throw error;
      } finally {
        signal.removeEventListener("abort", thread.close);
      }
    },
  };
}
