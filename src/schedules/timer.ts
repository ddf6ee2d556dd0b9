// One timer for all schedules, set for the earliest due time. It is only a wake-up: what is due is in the store, so
// every node of a cluster has one, and a spare wake-up is harmless.
import { once } from "node:events";
import { pause } from "../base/clock.ts";
import { messageOf } from "../base/errors.ts";
import type { Host } from "../chat/health.ts";
import type { Settings } from "../config/settings.ts";
import { laneLimit } from "../lanes/scheduler.ts";
import { read, STORE_RETRY_MS, type Tx, transact } from "../runs/tx.ts";
import type { Schedule } from "../store/records/schedule.ts";
import { fire } from "./fire.ts";
import { storeConfigured } from "./from-config.ts";

/** A timer does not notice that the system's clock was set, or that the machine slept. */
const LONGEST_SLEEP_MS = 60_000;
/** A firing that ends says so, but not one that gives up its slot to wait. */
const FULL_LANE_MS = 1000;

/** The schedules to fire now, and when to look again. With no time, only a signal can bring anything new. */
async function nextUp(tx: Tx): Promise<{ due: Schedule[]; againAt?: number }> {
  const dueAt = await tx.schedules.nextDueAt();
  if (dueAt === undefined || dueAt > tx.now) return { due: [], againAt: dueAt };
  // The others wait in their table, and not in the lane, where a person's message would be behind them all.
  const room = Math.max(laneLimit(tx.settings, "main") - 1, 1) - (await tx.schedules.countInLane());
  if (room <= 0) return { due: [], againAt: tx.now + FULL_LANE_MS };
  return { due: await tx.schedules.due(tx.now, room), againAt: tx.now };
}

/** Resolves once the gateway is closing. */
export async function keepSchedules(host: Host): Promise<void> {
  const { clock, closing } = host;
  let stored: Settings | undefined;
  let news = new AbortController();
  const wake = (): void => news.abort();

  async function pass(): Promise<number | undefined> {
    const settings = host.settings.current();
    if (settings !== stored) await storeConfigured(host, settings);
    stored = settings;
    const { due, againAt } = await read(host, nextUp);
    const firings = due.map(({ id, plan }) => transact(host, plan.root, (tx) => fire(tx, id)));
    for (const firing of await Promise.allSettled(firings)) if (firing.status === "rejected") throw firing.reason;
    return againAt;
  }

  const unsubscribe = host.bus.subscribe(({ type }) => type === "schedules" && wake());
  const ignoreChanges = host.settings.onChange(wake);
  closing.addEventListener("abort", wake);
  while (!closing.aborted) {
    news = new AbortController();
    const { signal } = news;
    try {
      const againAt = await pass();
      if (againAt !== undefined) await pause(clock, Math.min(againAt - clock.now(), LONGEST_SLEEP_MS), signal);
      else if (!signal.aborted) await once(signal, "abort");
    } catch (error) {
      if (!closing.aborted) host.log.error(`Schedules have to wait. ${messageOf(error)}`);
      await pause(clock, STORE_RETRY_MS, closing);
    }
  }
  unsubscribe();
  ignoreChanges();
}
