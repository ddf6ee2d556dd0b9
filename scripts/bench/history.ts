// One gateway runs 100,000 children in one conversation, and is then set beside one that has run none.
import { DatabaseSync } from "@photostructure/sqlite";
import { say } from "../../test/support/model.ts";
import { treeScript } from "../../test/support/tree.ts";
import { median, repeat } from "./measure.ts";
import { ROOMY, withRig } from "./rig.ts";

const CHILDREN_A_TREE = 1110;
const TREES = 91;

async function fill(rig) {
  rig.script = treeScript({ fan: 10, depth: 3 });
  const resident = await repeat(TREES, async () => {
    await rig.grow("main");
    await rig.time("main", "/reset");
    rig.client.frames.length = 0;
    rig.model.calls.length = 0;
    return rig.usage().rssMb;
  });
  await rig.stop("SIGTERM");
  // As if an hour had passed: they are stored, and no longer listed.
  const db = new DatabaseSync(rig.home.path("state/ramify.db"));
  db.exec("UPDATE sessions SET live_until = live_until - 3600000");
  db.close();
  const after = (trees) => [
    `Resident after ${(trees * CHILDREN_A_TREE).toLocaleString("en-US")} children, MB`,
    resident[trees - 1],
  ];
  return Object.fromEntries([5, 19, 50, TREES].map(after));
}

export const history = () =>
  withRig({ config: ROOMY }, (full) =>
    withRig({ config: ROOMY }, async (empty) => {
      const memory = await fill(full);
      /** The two take turns, so that both meet the same machine. */
      async function ratio(times, work) {
        const pairs = await repeat(times, async (index) => [await work(full, index), await work(empty, index)]);
        return median(pairs.map(([large]) => large)) / median(pairs.map(([, small]) => small));
      }
      const start = await ratio(15, (rig) => rig.stop("SIGTERM").then(rig.start));
      for (const rig of [full, empty]) {
        rig.script = treeScript({ fan: 3, depth: 2 });
        await rig.grow("main");
        rig.script = () => say("hello there");
      }
      return {
        ...memory,
        "Start with them stored against none": start,
        "A turn, likewise": await ratio(200, (rig) => rig.time("main", "hello")),
        "/subagents list, likewise": await ratio(200, (rig) => rig.time("main", "/subagents list")),
        "sessions.list, likewise": await ratio(200, async ({ client }) => {
          const began = performance.now();
          await client.request("sessions.list");
          return performance.now() - began;
        }),
      };
    }),
  );
