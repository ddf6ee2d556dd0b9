import type { ToolRule } from "../config/schema.ts";
import type { Agent, Settings } from "../config/settings.ts";
import type { Sender } from "../sessions/lineage.ts";

/** The `toolsBySender` rule now in force for a sender: the most specific match, and the agent's before the global one. */
export function senderRule(settings: Settings, agent: Agent, sender: Sender): ToolRule | undefined {
  const keys = [
    `channel:${sender.channel}:${sender.id}`,
    `id:${sender.id}`,
    ...(sender.username ? [`username:${sender.username}`] : []),
    "*",
  ].map((key) => key.toLowerCase());
  for (const table of [agent.tools.toolsBySender, settings.config.tools.toolsBySender]) {
    const rules = new Map(Object.entries(table ?? {}).map(([key, rule]) => [key.toLowerCase(), rule]));
    const key = keys.find((candidate) => rules.has(candidate));
    if (key) return rules.get(key);
  }
  return undefined;
}
