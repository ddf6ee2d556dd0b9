// The loop. A transaction stores what came of the last piece of work and takes the run as far as it can go without
// the outside world; then comes the next piece of work, until the run waits or ends.
import type { Job } from "../lanes/scheduler.ts";
import { agentIn } from "../people/workspace.ts";
import { enforceBudget } from "../runs/requests/spent.ts";
import { settle } from "../runs/tree/settle.ts";
import { isInherited, moveRun } from "../runs/tree/state.ts";
import type { Tx } from "../runs/tx.ts";
import { transact, transactPatiently } from "../runs/tx.ts";
import { type ModelCall, recordCall } from "../spending/record.ts";
import type { Run } from "../store/records/run.ts";
import type { Session } from "../store/records/session.ts";
import { modelDriver } from "./model/driver.ts";
import { scriptDriver } from "./script/driver.ts";
import { launchDriver } from "./script/launch.ts";
import { claim, mayGoOn, resume } from "./slot.ts";
import type { Driver, Engine, Step, StoreWork, Work } from "./step.ts";
import { armTimeout, startStopwatch } from "./timeout.ts";

interface Pending {
  work: Work;
  session: Session;
  run: Run;
}

/** `freeSlot` is called ahead of the run's last commit, so that the claim of the slot's next run can share it. */
export async function advance(engine: Engine, job: Job, signal: AbortSignal, freeSlot: () => void): Promise<void> {
  let hasSlot = true;
  let next = await transact(engine, job.root, (tx) => begin(engine, tx, job));
  while (next) {
    const { work, session, run } = next;
    const stopwatch = startStopwatch(engine.clock);
    const disarm = armTimeout(engine, session, run, stopwatch);
    const billed: ModelCall[] = [];
    const store = signal.aborted
      ? undefined
      : await work(signal, stopwatch, (call) => billed.push(call)).finally(disarm);
    disarm();
    const done = { workMs: stopwatch.usedMs(), madeProgress: store !== undefined };
    // A stop does not take back what was spent, so a bill waits for the store as long as the gateway lives.
    const giveUp = billed.length > 0 ? engine.closing : signal;
    next = await transactPatiently(engine, run.root, giveUp, async (tx) => {
      for (const call of billed) await recordCall(tx, call);
      const resumed = await resume(tx, run, { ...done, isLeaving: signal.aborted });
      const pending = resumed && (await proceed(engine, tx, resumed, store, hasSlot));
      if (!pending && engine.scheduler.isLocal) {
        hasSlot = false;
        freeSlot();
      }
      return pending;
    });
  }
}

async function begin(engine: Engine, tx: Tx, job: Job): Promise<Pending | undefined> {
  const found = await tx.runs.find(job.run);
  if (!found) return undefined;
  const session = await tx.sessions.get(found.session);
  const isSuspect = isInherited(tx, session);
  const run = await claim(tx, session, found);
  if (!run || !isSuspect) return run && proceed(engine, tx, run);
  // The claim is committed before the first step, so that a crash in that step is counted.
  tx.runs.change(run, "slot", { held: true });
  return { work: async () => undefined, session, run };
}

async function proceed(
  engine: Engine,
  tx: Tx,
  run: Run,
  store?: StoreWork,
  hasSlot = true,
): Promise<Pending | undefined> {
  const session = await tx.sessions.get(run.session);
  const agent = tx.settings.agents.get(session.agentId);
  if (!agent) {
    const message = `agent ${session.agentId} is no longer configured; put it back, or write to another agent`;
    await settle(tx, run, { status: "failed", message });
    return undefined;
  }
  const step = { engine, tx, session, run, agent: agentIn(session, agent) };
  await store?.(step);
  // What was to be its last commit has failed. Its work is stored now, and for more it needs a slot again.
  if (!hasSlot && (await mayGoOn(step))) await moveRun(tx, run, { state: "queued" });
  const drive = await driverOf(step);
  while (await mayGoOn(step)) {
    const next = await drive(step);
    if (typeof next === "function") {
      tx.runs.change(run, "slot", { held: true });
      return { work: next, session, run };
    }
    if (next) await moveRun(tx, run, { state: "waiting", wait: next });
  }
  await enforceBudget(tx, run, false);
  return undefined;
}

async function driverOf({ tx, session, run }: Step): Promise<Driver> {
  if (session.workflow) return scriptDriver;
  const { workflow } = await tx.requests.get(run.request);
  return workflow && run.session === run.root ? launchDriver : modelDriver;
}
