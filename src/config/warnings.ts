// What is allowed but probably not meant.
import { agentBlocks, toolChecker } from "./checks.ts";
import type { Problem } from "./error.ts";
import type { Agent, Settings } from "./settings.ts";
import { mapStrings } from "./tree.ts";

const SENDER = /^(\*$|channel:[^:]+:.|id:.|username:.)/;

export function warningsOf({ config, agents }: Settings, toolNames: readonly string[]): Problem[] {
  const warnings: Problem[] = [];
  const unknownTool = toolChecker(config, toolNames);
  for (const [at, { tools }] of [[[], config] as const, ...agentBlocks(config)]) {
    // A misspelt deny denies nothing.
    mapStrings(tools, (name, path) => {
      const text = path[0] !== "web" && unknownTool(name);
      if (text) warnings.push({ path: [...at, "tools", ...path], text });
      return name;
    });
    for (const sender of Object.keys(tools?.toolsBySender ?? {}).filter((key) => !SENDER.test(key))) {
      const text = "matches nobody; use channel:<channel>:<id>, id:<id>, username:<name> or *";
      warnings.push({ path: [...at, "tools", "toolsBySender", sender], text });
    }
  }

  const cycle = findCycle(agents);
  if (cycle) {
    warnings.push({
      path: ["agents"],
      text: `has a cycle in allowAgents: ${cycle.join(" → ")}; maxSpawnDepth bounds it`,
    });
  }
  return warnings;
}

/** The first cycle between different agents. */
function findCycle(agents: ReadonlyMap<string, Agent>): string[] | undefined {
  const cleared = new Set<string>();
  const trail: string[] = [];
  function visit(id: string): boolean {
    if (cleared.has(id)) return false;
    const again = trail.includes(id);
    trail.push(id);
    if (again || agents.get(id)?.subagents.allowAgents.some((next) => next !== id && visit(next))) return true;
    cleared.add(id);
    trail.pop();
    return false;
  }
  return [...agents.keys()].some(visit) ? trail.slice(trail.indexOf(trail.at(-1) ?? "")) : undefined;
}
