// Agents in code become ordinary entries of the config, so the engine knows one kind of agent.
import { ConfigError } from "../config/error.ts";
import { checkAgent } from "./check.ts";
import type { AgentDefinition, Config, ToolDefinition } from "./define.ts";

function entryOf({ id: _id, instructions: _text, tools = [], subagents = [], delegation, ...entry }: AgentDefinition) {
  const allow = tools.map((tool) => (typeof tool === "string" ? tool : tool.name));
  if (subagents.length === 0) return { ...entry, tools: { allow }, subagents: { ...delegation } };
  return {
    ...entry,
    tools: { allow: [...allow, "group:sessions"] },
    subagents: { ...delegation, allowAgents: subagents.map(({ id }) => id) },
  };
}

/** `config` with these agents and all below them. The first is the default, unless the config names one. */
export function withAgents(
  config: Config,
  tops: readonly AgentDefinition[],
): { config: Config; instructions: Record<string, string>; tools: ToolDefinition[] } {
  const entries = new Map(Object.entries(config.agents?.entries ?? {}));
  const instructions = new Map<string, string>();
  const tools: ToolDefinition[] = [];
  // A Set's iterator also visits what is added on the way, and visits a shared agent once.
  const agents = new Set(tops);
  let hasDefault = [...entries.values()].some((entry) => entry?.default);
  for (const agent of agents) {
    checkAgent(agent);
    if (entries.has(agent.id)) throw new ConfigError([`createGateway: two agents have the id "${agent.id}"`]);
    entries.set(agent.id, { ...entryOf(agent), default: !hasDefault });
    hasDefault = true;
    if (agent.instructions !== undefined) instructions.set(agent.id, agent.instructions);
    for (const tool of agent.tools ?? []) if (typeof tool !== "string") tools.push(tool);
    for (const below of agent.subagents ?? []) agents.add(below);
  }
  return {
    config: { ...config, agents: { ...config.agents, entries: Object.fromEntries(entries) } },
    instructions: Object.fromEntries(instructions),
    tools,
  };
}
