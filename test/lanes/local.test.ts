import { expect, it } from "vitest";
import { localScheduler } from "../../src/lanes/local.ts";
import { Timeline } from "../simulation/timeline.ts";

const WORK_MS = 10;

/** A job is named for its tree and a number, such as "a1". Each takes 10 ms, and `started` has when each began. */
function lanes(slots) {
  const timeline = new Timeline();
  const began = timeline.now;
  const defaults = { maxConcurrent: 1, subagents: { maxConcurrent: slots } };
  let onChange;
  const scheduler = localScheduler(
    {
      current: () => ({ config: { agents: { defaults } } }),
      onChange(listener) {
        onChange = listener;
        return () => {};
      },
    },
    { now: () => timeline.now, after: (ms, callback) => timeline.after(ms, callback) },
  );
  const started = [];
  scheduler.start(({ run }) => {
    started.push(`${run}@${timeline.now - began}`);
    return new Promise((resolve) => timeline.after(WORK_MS, resolve));
  });
  return {
    scheduler,
    wake(runs, { at = 0, lane = "subagent" } = {}) {
      for (const run of runs.split(" ")) scheduler.wake({ run, root: run[0], lane }, began + at);
    },
    resize(to) {
      defaults.subagents.maxConcurrent = to;
      onChange();
    },
    async order() {
      while (await timeline.step());
      return started.join(" ");
    },
  };
}

it.each([
  ["keeps the order within a tree", 1, "a1 a2 a3", "a1@0 a2@10 a3@20"],
  ["serves trees in turn", 1, "a1 a2 a3 a4 b1 c1 b2", "a1@0 a2@10 b1@20 c1@30 a3@40 b2@50 a4@60"],
  ["fills every slot, and no more", 2, "a1 a2 a3", "a1@0 a2@0 a3@10"],
  ["queues a run once, however often it is woken", 1, "a1 a2 a2 a2", "a1@0 a2@10"],
  ["gives a run that is woken in its slot one more turn, afterwards", 2, "a1 a1 a1", "a1@0 a1@10"],
])("%s", async (_, slots, runs, expected) => {
  const { wake, order } = lanes(slots);
  wake(runs);
  expect(await order()).toBe(expected);
});

it("keeps conversations out of the sub-agents' queue", async () => {
  const { scheduler, wake, order } = lanes(1);
  wake("a1 a2");
  wake("b1", { lane: "main" });
  expect(await scheduler.load()).toEqual({
    main: { running: 1, queued: 0, limit: 1 },
    subagent: { running: 1, queued: 1, limit: 1 },
  });
  expect(await order()).toBe("a1@0 b1@0 a2@10");
});

it.each([
  ["starts queued work at once when it is raised", 3, "a1@0 a2@0 a3@0 a4@10"],
  ["drains when it is lowered", 1, "a1@0 a2@0 a3@10 a4@20"],
])("%s", async (_, slots, expected) => {
  const { wake, resize, order } = lanes(2);
  wake("a1 a2 a3 a4");
  resize(slots);
  expect(await order()).toBe(expected);
});

it("holds no slot for a timer, and keeps only a run's latest", async () => {
  const { wake, order } = lanes(1);
  wake("a1 a2", { at: 500 });
  wake("a1", { at: 100 });
  wake("b1");
  expect(await order()).toBe("b1@0 a1@100 a2@500");
});

it("hands out nothing once it is closed", async () => {
  const { scheduler, wake, order } = lanes(1);
  wake("a1 a2");
  wake("a3", { at: 100 });
  await scheduler.close();
  wake("b1");
  expect(await order()).toBe("a1@0");
});
