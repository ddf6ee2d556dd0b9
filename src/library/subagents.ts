import { agentOf, storedSession } from "../runs/sessions.ts";
import { liveChildren } from "../runs/state.ts";
import { type Core, read } from "../runs/tx.ts";
import { rowsOf } from "../runs/view.ts";
import { parseKey } from "../sessions/keys.ts";
import { FOREVER } from "../store/tables.ts";
import type { Gateway } from "./api.ts";

/** Each result is a copy: the engine shares its records, and never changes one in place. */
export const subagentsOf = (core: Core): Gateway["subagents"] => ({
  roles(agentId) {
    const settings = core.settings.current();
    const { roles } = agentOf(settings, agentId?.toLowerCase() ?? settings.defaultAgent.id).subagents;
    return structuredClone([...roles].map(([name, role]) => ({ name, ...role })));
  },
  running: () =>
    read(core, async (tx) =>
      structuredClone(await rowsOf(tx, await tx.sessions.where("depth > 0 AND live_until = ?", FOREVER))),
    ),
  concurrency: (sessionKey) =>
    read(core, async (tx) => {
      const { key, agentId, isSubagent } = parseKey(sessionKey, tx.settings.defaultAgent.id);
      const session = await (isSubagent ? storedSession(tx, key) : tx.sessions.find(key));
      return {
        active: session ? (await liveChildren(tx, session)).length : 0,
        limit: agentOf(tx.settings, agentId).subagents.maxChildrenPerAgent,
      };
    }),
});
