import { createGateway, defineAgent, defineTool } from "ramify";
import * as z from "zod";

const shelves = new Map([["bolt", 120]]);

const countStock = defineTool({
  name: "count_stock",
  description: "How many of a part are in stock.",
  parameters: z.object({ part: z.string() }),
  readOnly: true,
  run: ({ part }) => ({ part, inStock: shelves.get(part) ?? 0 }),
});

const clerk = defineAgent({ id: "clerk", description: "Looks up stock.", tools: [countStock] });
const buyer = defineAgent({ id: "buyer", instructions: "Ask the clerk before you order.", subagents: [clerk] });

const gateway = await createGateway({
  agents: [buyer],
  config: {
    models: { providers: { local: { api: "openai-completions", baseUrl: process.env.MODEL_URL } } },
    agents: { defaults: { model: "local/qwen3" } },
  },
  onToolCall: ({ lineage }) => (lineage.length > 2 ? { deny: "only two levels may use tools" } : "allow"),
});
const { text } = await gateway.ask("Do we need more bolts?");
console.log(text);
await gateway.close();
