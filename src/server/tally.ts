// Running totals since the start. They are kept apart from `/metrics`, whose code is not loaded until it is asked for.
import { type Bus, onEvent } from "../runs/bus.ts";
import { addUsage, NO_USAGE } from "../sessions/usage.ts";

export function keepTally(bus: Bus) {
  const tally = {
    requests: { completed: 0, failed: 0, cancelled: 0 },
    reports: { completed: 0, failed: 0, cancelled: 0 },
    spawned: 0,
    queuedMs: 0,
    durationMs: 0,
    toolCalls: 0,
    unpricedCalls: 0,
    usage: NO_USAGE,
  };
  const close = onEvent(bus, ({ event, payload }) => {
    if (event === "request.ended") tally.requests[payload.status]++;
    else if (event === "subagent.spawned") tally.spawned++;
    else if (event === "subagent.completed") {
      tally.reports[payload.status]++;
      tally.queuedMs += payload.queuedMs;
      tally.durationMs += payload.durationMs;
    } else if (event === "session.activity") {
      const { usage, tools } = payload;
      tally.toolCalls += tools.length;
      if (usage.costUsd === null) tally.unpricedCalls += usage.calls;
      tally.usage = addUsage(tally.usage, { ...usage, costUsd: usage.costUsd ?? 0 });
    }
  });
  return { tally, close };
}

export type Tally = ReturnType<typeof keepTally>["tally"];
