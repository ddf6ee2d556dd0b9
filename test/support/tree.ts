// A script that grows a tree: `@@t` spawns `@@t.0`, `@@t.1` and so on. Each leaf answers with a token, and each
// parent with all the tokens below it, once it has heard them.
import { say, use, useAll } from "./model.ts";

export const leafTokens = (text) => text.match(/LEAF_[\w.]+?_OK/g) ?? [];

/** `wait: "tool"` waits with the gateway's tool; `"turn"` ends the turn. `leaf(call)` may add to a leaf's plan. */
export function treeScript({ fan, depth, wait = "tool", leaf, delayMs = 0 }) {
  async function decide(call) {
    const { who } = call;
    if (!who) return say("ok");
    const below = depth - (who.split(".").length - 1);
    if (below === 0) return say(`LEAF_${who}_OK`, await leaf?.(call));
    if (!call.called.includes("sessions_spawn")) {
      const names = Array.from({ length: fan }, (_, index) => `${who}.${index}`);
      return useAll(
        "sessions_spawn",
        names.map((name) => ({ task: `@@${name} do your part`, label: `part-${name}` })),
      );
    }
    if (call.said.includes(`DONE_${who}_`)) return say("NO_REPLY");
    const tokens = [...new Set(leafTokens(call.heard))].filter((token) => token.startsWith(`LEAF_${who}.`));
    if (tokens.length === fan ** below) return say(`DONE_${who}_ ${tokens.sort().join(" ")}`);
    if (call.step > 1) return say("NO_REPLY");
    if (wait === "turn") return say(`WAITING_${who}_`);
    return call.tools.includes("sessions_yield") ? use("sessions_yield") : use("subagents", { action: "wait" });
  }
  return async (call) => ({ delayMs, ...(await decide(call)) });
}
