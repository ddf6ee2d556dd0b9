// Workflows of one-call agents, eight at a time.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { SCRIPT_LIMITS } from "../../src/workflows/script.ts";
import { defaults, MAIN, merge, subagents } from "../../test/support/home.ts";
import { hang, say } from "../../test/support/model.ts";
import { until } from "../../test/support/until.ts";
import { stallDuring } from "./limits.ts";
import { median, peakMb, repeat } from "./measure.ts";
import { GRAPH_DIR, installGraph } from "./peers.ts";
import { PATIENCE_MS, ramify, withRig } from "./rig.ts";

const AT_ONCE = 8;
const SCRIPT = `return (await Promise.all(Array.from({ length: args.count }, (_, n) => agent("@@n" + n)))).length + " done";`;

const setUp = {
  config: merge(
    subagents({ maxChildrenPerAgent: AT_ONCE, maxConcurrent: AT_ONCE }),
    defaults({ budget: { maxSubagents: 20_000, maxModelCalls: 100_000, maxTokens: 1e9 } }),
  ),
  target: {
    ...ramify,
    config(home) {
      home.write("agents/workflows/many.js", SCRIPT);
      return {};
    },
  },
};

const timeOf = (rig, name, count) => rig.time(name, `/workflow many {count: ${count}}`, new RegExp(`^${count} done`));

export const graph = () =>
  withRig(setUp, async (rig) => {
    installGraph();
    const parameters = [GRAPH_DIR, rig.model.url, rig.home.path("graph.db")];
    const peer = fork(new URL("graph-peer.mjs", import.meta.url), parameters, { execArgv: [] });
    async function onPeer() {
      const began = performance.now();
      peer.send({ count: 1000, atOnce: AT_ONCE });
      assert.deepEqual((await once(peer, "message"))[0], 1000);
      return performance.now() - began;
    }
    const pairs = await repeat(4, async (index) => [await timeOf(rig, `w${index}`, 1000), await onPeer()]).finally(() =>
      peer.kill(),
    );
    const over = (figure) => median(pairs.slice(1).map(figure));
    return {
      "1,000 agents, ms": over(([ours]) => ours),
      "The same on LangGraph, ms": over(([, theirs]) => theirs),
      "ramify / LangGraph": over(([ours, theirs]) => ours / theirs),
      "The same, in each one's first run": pairs[0][0] / pairs[0][1],
    };
  });

/** Each size has a gateway of its own. */
const costOf = (count) =>
  withRig(setUp, async (rig) => {
    const before = rig.cpuMs();
    let ms;
    const stall = await stallDuring(rig, async () => {
      ms = await timeOf(rig, "main", count);
    });
    return { ms, stall, cpuMs: rig.cpuMs() - before, peakMb: peakMb(rig.pid()) };
  });

/** From the new process's spawn to the first call for an agent past those at work and in line, which only the script can ask for. */
const recovery = () =>
  withRig(setUp, async (rig) => {
    const numberOf = ({ who }) => Number(who.slice(1));
    rig.script = (call) => (numberOf(call) < 9000 ? say("ok") : hang);
    await rig.client.send(MAIN, "/workflow many {count: 10000}");
    await until("the 9,000th", () => rig.model.calls.length === 9000 + AT_ONCE, PATIENCE_MS);
    await rig.stop();
    rig.script = () => say("ok");
    const began = performance.now();
    await rig.start();
    await rig.client.reply(MAIN, /^10000 done/, PATIENCE_MS);
    const { calls } = rig.model;
    return {
      ms: calls.find((call) => numberOf(call) >= 9000 + AT_ONCE + SCRIPT_LIMITS.inLine).at - began,
      repeated: calls.length - 10_000,
    };
  });

export async function workflows() {
  const [small, large, recovered] = [await costOf(1000), await costOf(10_000), await recovery()];
  return {
    "10,000 agents, ms": large.ms,
    "10,000 agents against 1,000, CPU": large.cpuMs / small.cpuMs,
    "10,000 agents, peak MB": large.peakMb,
    "A bystander's stall meanwhile, ms": large.stall,
    "Going on after kill -9 at the 9,000th, % of the run": (100 * recovered.ms) / large.ms,
    "Calls repeated": recovered.repeated,
  };
}
