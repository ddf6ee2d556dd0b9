// The same work on each gateway, with a model that answers at once.
import { setTimeout as sleep } from "node:timers/promises";
import { subagents } from "../../test/support/home.ts";
import { hang } from "../../test/support/model.ts";
import { treeScript } from "../../test/support/tree.ts";
import { until } from "../../test/support/until.ts";
import { median, repeat } from "./measure.ts";
import { PATIENCE_MS, withRig } from "./rig.ts";

/** Lets a gateway finish what it does after its answer, so that this is not charged to the next figure. */
const QUIET_MS = 500;

export const overhead = (target) =>
  withRig({ target, config: subagents({ maxChildrenPerAgent: 20, maxConcurrent: 8 }) }, async (rig) => {
    const { model } = rig;
    const turns = await repeat(25, (index) => rig.time(`warm${index % 5}`, `hello ${index}`));
    await sleep(3000);

    async function grow(name, shape) {
      rig.script = treeScript(shape);
      const before = rig.usage();
      const wallMs = await rig.grow(name);
      const { cpuMs, rssMb } = rig.usage();
      await sleep(QUIET_MS);
      return { wallMs, cpuMs: cpuMs - before.cpuMs, rssMb };
    }
    await grow("warm", { fan: 2, depth: 1 });
    const one = await grow("one", { fan: 1, depth: 1 });
    const wide = await grow("wide", { fan: 20, depth: 1 });
    const deep = await grow("deep", { fan: 3, depth: 3 });
    const slow = await grow("slow", { fan: 16, depth: 1, delayMs: 1000 });

    rig.script = treeScript({ fan: 4, depth: 2, leaf: () => hang });
    await rig.client.send("agent:main:halt", "@@halt begin");
    await until(
      "a full lane of leaves",
      () => model.open().filter(({ who }) => who?.split(".").length === 3).length === 8,
      PATIENCE_MS,
    );
    await sleep(2000);
    const stoppedAt = performance.now();
    await rig.client.send("agent:main:halt", "/stop");
    await until("every model call to close", () => model.open().length === 0, PATIENCE_MS);
    await sleep(3000);

    return {
      "Start to first connection, ms": rig.startMs,
      "First turn after a start, ms": turns[0],
      "Plain turn, ms": median(turns.slice(5)),
      "One delegation, ms": one.wallMs,
      "Fan-out of 20, ms": wide.wallMs,
      "Tree of 39, wall ms": deep.wallMs,
      "Tree of 39, CPU ms": deep.cpuMs,
      "Resident after the tree, MB": deep.rssMb,
      "/stop to last call closed, ms":
        Math.max(...model.calls.map(({ closedAt = performance.now() }) => closedAt)) - stoppedAt,
      "Model calls begun after /stop": model.calls.filter(({ at }) => at > stoppedAt).length,
      "A sub-agent's first request, bytes": model.of("one.0")[0].bytes,
      "Fan-out of 16, lane of 8, 1 s model, ms": slow.wallMs,
    };
  });
