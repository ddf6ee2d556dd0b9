// The lanes of a single gateway. They live in memory, and are rebuilt from the unfinished runs at a start.
import type { Clock } from "../base/clock.ts";
import type { LiveSettings } from "../config/settings.ts";
import { type Job, type Lane, type LaneLoad, laneLimit, type Scheduler } from "./scheduler.ts";

/** Conversations take turns, so a big tree cannot starve a small one. Maps keep the order of insertion. */
class Turns {
  readonly #trees = new Map<string, Map<string, Job>>();
  readonly running = new Set<string>();

  get queued(): number {
    return [...this.#trees.values()].reduce((sum, jobs) => sum + jobs.size, 0);
  }

  add(job: Job): void {
    this.#trees.set(job.root, (this.#trees.get(job.root) ?? new Map()).set(job.run, job));
  }

  take(): Job | undefined {
    const [root, jobs] = this.#trees.entries().next().value ?? [];
    const job = jobs?.values().next().value;
    if (root === undefined || !jobs || !job) return undefined;
    jobs.delete(job.run);
    this.#trees.delete(root);
    if (jobs.size > 0) this.#trees.set(root, jobs);
    return job;
  }
}

export function localScheduler(settings: LiveSettings, clock: Clock): Scheduler {
  const lanes: Record<Lane, Turns> = { main: new Turns(), subagent: new Turns() };
  const wokenInSlot = new Set<string>();
  const timers = new Map<string, () => void>();
  let work: ((job: Job) => Promise<void>) | undefined;
  let closed = false;

  function fill(name: Lane): void {
    const lane = lanes[name];
    while (work && !closed && lane.running.size < laneLimit(settings.current(), name)) {
      const job = lane.take();
      if (!job) return;
      lane.running.add(job.run);
      void work(job).then(() => {
        lane.running.delete(job.run);
        if (wokenInSlot.delete(job.run)) lane.add(job);
        fill(name);
      });
    }
  }

  function fillAll(): void {
    fill("main");
    fill("subagent");
  }

  function wake(job: Job, at = 0): void {
    if (closed) return;
    // A run that goes back to waiting asks for its timer again.
    timers.get(job.run)?.();
    timers.delete(job.run);
    if (at > clock.now()) {
      timers.set(
        job.run,
        clock.after(at - clock.now(), () => wake(job, at)),
      );
    } else if (lanes[job.lane].running.has(job.run)) {
      wokenInSlot.add(job.run);
    } else {
      lanes[job.lane].add(job);
      fill(job.lane);
    }
  }

  const loadOf = (name: Lane): LaneLoad[Lane] => ({
    running: lanes[name].running.size,
    queued: lanes[name].queued,
    limit: laneLimit(settings.current(), name),
  });
  const unsubscribe = settings.onChange(fillAll);

  return {
    wake,
    start(worker) {
      work = worker;
      fillAll();
    },
    load: async () => ({ main: loadOf("main"), subagent: loadOf("subagent") }),
    async close() {
      closed = true;
      unsubscribe();
      for (const cancel of timers.values()) cancel();
    },
  };
}
