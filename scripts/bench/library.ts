// The tree of 39 with blocking delegation, on ramify and on a library that stores nothing. Both make 53 model calls.
import assert from "node:assert";
import { fork } from "node:child_process";
import { once } from "node:events";
import { say, useAll } from "../../test/support/model.ts";
import { leafTokens } from "../../test/support/tree.ts";
import { median, repeat } from "./measure.ts";
import { PEER_DIR } from "./peers.ts";
import { ROOMY, withRig } from "./rig.ts";

const WARM_UP = 10;
const TREES = 20;

const script =
  (argument) =>
  ({ who, step, heard }) => {
    if (who.split(".").length === 4) return say(`LEAF_${who}_OK`);
    if (step > 0) return say(`DONE_${who}_ ${leafTokens(heard).join(" ")}`);
    return useAll(
      "delegate",
      [0, 1, 2].map((index) => ({ [argument]: `@@${who}.${index} do your part` })),
    );
  };

export const library = () =>
  withRig({ config: ROOMY }, async (rig) => {
    const peer = fork(new URL("library-peer.mjs", import.meta.url), [PEER_DIR, rig.model.url], { execArgv: [] });
    async function onPeer(name) {
      const began = performance.now();
      peer.send(`@@${name} begin`);
      const [answer] = await once(peer, "message");
      assert.equal(leafTokens(answer).length, 27);
      return performance.now() - began;
    }
    async function perCall(argument, grow) {
      rig.script = script(argument);
      rig.model.calls.length = 0;
      return (await grow()) / rig.model.calls.length;
    }
    const pairs = await repeat(WARM_UP + TREES, async (index) => [
      await perCall("task", () => rig.grow(`t${index}`)),
      await perCall("input", () => onPeer(`p${index}`)),
    ]).finally(() => peer.kill());
    const [ours, theirs] = [0, 1].map((side) => median(pairs.slice(WARM_UP).map((pair) => pair[side])));
    return { "ramify, ms a model call": ours, "@openai/agents, ms a model call": theirs, "times less": theirs / ours };
  });
