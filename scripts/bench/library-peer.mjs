// A tree of agents as tools on @openai/agents. It grows one for each message from its parent process.
import { createRequire } from "node:module";

const [peerDir, baseURL] = process.argv.slice(2);
const { Agent, OpenAIProvider, Runner, setDefaultModelProvider, setTracingDisabled } = createRequire(`${peerDir}/`)(
  "@openai/agents",
);

const modelProvider = new OpenAIProvider({ baseURL, apiKey: "none", useResponses: false });
setDefaultModelProvider(modelProvider);
setTracingDisabled(true);

function agent(levelsBelow) {
  const tools =
    levelsBelow > 0
      ? [agent(levelsBelow - 1).asTool({ toolName: "delegate", toolDescription: "Delegate a task." })]
      : [];
  return new Agent({ name: `level${levelsBelow}`, instructions: "Do your part.", model: "scripted", tools });
}

const top = agent(3);
const runner = new Runner({ modelProvider });
process.on("message", async (task) => process.send((await runner.run(top, task)).finalOutput));
