import { expect, it } from "vitest";
import { gateway, leafTokens, MAIN, subagents, treeScript } from "../support/gateway.ts";

it.each(["tool", "turn"])("brings every leaf's result up once, on a lane of one (waiting by %s)", async (wait) => {
  const { client, model } = await gateway({
    script: treeScript({ fan: 2, depth: 3, wait }),
    config: subagents({ maxConcurrent: 1 }),
  });
  const end = await client.finish(MAIN, "@@t begin");
  expect(leafTokens(end.text)).toHaveLength(8);
  expect(leafTokens(model.of("t").at(-1).heard)).toHaveLength(8);
  expect(await client.subagents()).toHaveLength(14);
});

it("does the same as the built command", async () => {
  const { client } = await gateway({ script: treeScript({ fan: 2, depth: 2 }), separate: true });
  expect(leafTokens((await client.finish(MAIN, "@@t begin")).text)).toHaveLength(4);
});
