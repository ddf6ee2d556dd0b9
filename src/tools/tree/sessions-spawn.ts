import * as z from "zod";
import { spawn } from "../../runs/spawn.ts";
import { roster, spawnOptions, taskFor, taskText, withheld } from "./task.ts";
import { json, treeTool } from "./tool.ts";

export const sessionsSpawn = treeTool({
  name: "sessions_spawn",
  description: (agent, settings) =>
    `Start a sub-agent in the background. Returns at once; its report comes later. Not for work that a few calls of your own would do.
context: background text. tools: only these. fork: give it a copy of this conversation. outputSchema: a JSON Schema for its report.
${roster(agent, settings)}`,
  schema: z.object({ task: taskText, label: z.string().optional(), ...spawnOptions.shape }),
  async run(wish, call) {
    const task = await taskFor(wish, call);
    const [child] = await spawn(call.tx, call.session, call.run, [task], false);
    return json({
      status: "accepted",
      childSessionKey: child?.key,
      handle: child?.handle,
      runId: task.runId,
      warning: withheld(task, call),
    });
  },
});
