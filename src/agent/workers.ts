// Gives the scheduler's jobs to `advance`, and aborts the work of a run that has ended.
import { setMaxListeners } from "node:events";
import { messageOf } from "../base/errors.ts";
import type { LogFields } from "../base/log.ts";
import type { Job } from "../lanes/scheduler.ts";
import { tryAllHeld } from "../runs/requests/holds.ts";
import { settle } from "../runs/tree/settle.ts";
import { jobOf, pagesOf, STORE_RETRY_MS, transact } from "../runs/tx.ts";
import type { Run } from "../store/records/run.ts";
import { isPassing, StoreError } from "../store/store.ts";
import { dueAt } from "../store/tables/runs.ts";
import { advance } from "./advance.ts";
import { letGo } from "./slot.ts";
import type { Engine } from "./step.ts";

const SHUTDOWN_PATIENCE_MS = 3000;
const RUNS_A_PAGE = 500;

/** With `resumeStops`, all that a restart takes. */
export async function wakeUnfinished(engine: Engine): Promise<void> {
  const due: { job: Job; at: number | undefined; createdAt: number }[] = [];
  for await (const page of pagesOf(engine, (tx, last?: Run) => tx.runs.due(last?.id ?? "", RUNS_A_PAGE)))
    for (const run of page) {
      due.push({ job: jobOf(run), at: dueAt(run), createdAt: run.createdAt });
      if (run.purpose.parent?.call) engine.scripts.prepare();
    }
  for (const { job, at } of due.sort((a, b) => a.createdAt - b.createdAt)) engine.scheduler.wake(job, at);
}

const about = ({ root, run }: Job): LogFields => ({ session: root, run });

/** Fails a run for damage in the store, or for a fault of ours. Neither would go away with another try. */
async function failRun(engine: Engine, job: Job, error: unknown): Promise<void> {
  const isDamage = error instanceof StoreError && error.kind === "damage";
  engine.log.error(
    `Run ${job.run} failed: ${error instanceof Error && !isDamage ? error.stack : messageOf(error)}`,
    about(job),
  );
  const cause = engine.redact(messageOf(error));
  const message = isDamage
    ? cause
    : `a fault in ramify: ${cause}. Try again; the gateway's log has the details for a report.`;
  await transact(engine, job.root, async (tx) => {
    const run = await tx.runs.get(job.run);
    letGo(tx, run);
    // Its last words may be on the damaged page.
    await settle(tx, run, { status: "failed", message }, isDamage ? "" : undefined);
  });
}

/** `close` puts unfinished runs back in the queue, for the next start or another gateway. */
export function startWorkers(engine: Engine): { close(): Promise<void> } {
  const { scheduler, clock, log } = engine;
  const active = new Map<string, { abort(): void; done: Promise<void> }>();

  async function work(job: Job, signal: AbortSignal, freeSlot: () => void): Promise<void> {
    try {
      await engine.tools.ready();
      await advance(engine, job, signal, freeSlot);
    } catch (error) {
      if (isPassing(error)) throw error;
      await failRun(engine, job, error);
    }
  }

  const unsubscribe = engine.bus.subscribe((signal) => {
    if (signal.type === "cancel") active.get(signal.run)?.abort();
    if (signal.type === "retry") engine.limits.tryNow(signal.models);
  });
  const ignoreChanges = engine.settings.onChange(() => void tryAllHeld(engine));
  scheduler.start(async (job) => {
    // Its last worker has left the slot, and has yet to finish.
    const leaving = active.get(job.run);
    if (leaving) return void leaving.done.then(() => scheduler.wake(job));
    const controller = new AbortController();
    // Each of a step's overlapping tool calls listens.
    setMaxListeners(0, controller.signal);
    // The slot is free once the run has ended, even if one of its tools never returns.
    await new Promise<void>((free) => {
      const done = work(job, controller.signal, free)
        .catch((error: unknown) => {
          log.error(
            `Run ${job.run} ${isPassing(error) ? "will be tried again" : "cannot be ended"}. ${messageOf(error)}`,
            about(job),
          );
          if (isPassing(error)) scheduler.wake(job, clock.now() + STORE_RETRY_MS);
        })
        .then(() => free(void active.delete(job.run)));
      active.set(job.run, { abort: () => free(controller.abort()), done });
    });
  });

  return {
    async close() {
      unsubscribe();
      ignoreChanges();
      const closing = scheduler.close();
      for (const { abort } of active.values()) abort();
      await new Promise<void>((resolve) => {
        const cancel = clock.after(SHUTDOWN_PATIENCE_MS, resolve);
        void Promise.all([closing, ...[...active.values()].map(({ done }) => done)]).finally(() => resolve(cancel()));
      });
    },
  };
}
