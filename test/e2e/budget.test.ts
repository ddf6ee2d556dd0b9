import { expect, it } from "vitest";
import { defaults, gateway, MAIN, merge, say, steps, subagents, treeScript, use } from "../support/gateway.ts";
import { agents, batch, child, delegate, reportOf, together, waiting, withModels } from "./scene.ts";

const budget = (limits) => defaults({ budget: limits });
/** At the scripted 100 tokens in and 10 out, a call costs $0.20. */
const PRICED = withModels({ id: "scripted", cost: { input: 1000, output: 10_000 } }, "unpriced");

it.each([
  ["maxModelCalls", { maxModelCalls: 6 }, 6],
  ["maxTokens", { maxTokens: 600 }, 6],
  ["maxCostUsd", { maxCostUsd: 1.1 }, 6],
])("cancels the tree at %s, and tells the person which, and what was finished", async (key, limits, calls) => {
  const { client, model } = await gateway({
    config: merge(
      withModels({ id: "scripted", cost: { input: 1000, output: 10_000 } }),
      budget(limits),
      subagents({ maxConcurrent: 1 }),
    ),
    script: steps({ m: [batch("@@a", "@@endless"), say("A fresh budget.")], a: say("FOUND"), endless: use("ls") }),
  });
  const end = await client.finish(MAIN, "@@m");
  expect(end).toMatchObject({
    status: "failed",
    text: expect.stringMatching(new RegExp(`${key}.*1 of 2.*FOUND`, "s")),
  });
  expect(model.calls).toHaveLength(calls);
  expect((await reportOf(client, "endless")).status).toBe("cancelled");
  expect(await client.ask(MAIN, "again")).toBe("A fresh budget.");
});

it("never exceeds the call limit in a wide tree", async () => {
  const { client, model } = await gateway({
    config: budget({ maxModelCalls: 10 }),
    script: treeScript({ fan: 4, depth: 3, wait: "turn" }),
  });
  expect((await client.finish(MAIN, "@@t")).text).toContain("maxModelCalls");
  expect(model.calls.length).toBeLessThanOrEqual(10);
  expect((await client.subagents()).map(({ status }) => status)).not.toContain("working");
});

it("finishes work that needs exactly the call limit", async () => {
  const { client } = await gateway({
    config: budget({ maxModelCalls: 3 }),
    script: steps({ m: [delegate("@@a"), say("Done.")], a: say("ok") }),
  });
  expect(await client.finish(MAIN, "@@m")).toMatchObject({ status: "completed", text: "Done." });
});

it("counts retries as calls", async () => {
  const { client, model, clock } = await gateway({
    config: budget({ maxModelCalls: 2 }),
    script: () => ({ status: 503 }),
  });
  const sent = await client.send(MAIN, "hello");
  await waiting(client, MAIN);
  clock.skip(1000);
  expect((await client.ended(sent)).text).toContain("maxModelCalls");
  expect(model.calls).toHaveLength(2);
});

it("leaves cache reads out of maxTokens", async () => {
  const usage = { prompt_tokens: 9010, completion_tokens: 10, prompt_tokens_details: { cached_tokens: 9000 } };
  const { client } = await gateway({
    config: budget({ maxTokens: 100 }),
    script: steps({ m: [{ ...use("ls"), usage }, say("Done.")] }),
  });
  expect(await client.ask(MAIN, "@@m")).toBe("Done.");
});

it("holds the root's maxSubagents over other agents and over the turns that announces wake", async () => {
  const { client, model } = await gateway({
    config: agents({
      main: { default: true, budget: { maxSubagents: 2 }, subagents: { allowAgents: ["b"] } },
      b: { budget: { maxSubagents: 100 } },
    }),
    script: steps({
      m: [
        use("sessions_spawn", { task: "@@o", agentId: "b" }),
        say("Started."),
        delegate("@@w"),
        say("Done."),
        delegate("@@w"),
        say("Done."),
      ],
      o: [() => client.reply(MAIN, /Started/).then(() => together(delegate("@@w"), delegate("@@w"))), say("ok")],
      w: say("ok"),
    }),
  });
  expect((await client.finish(MAIN, "@@m")).text).toBe("Done.");
  for (const refusal of [model.of("o")[1].last, model.of("m")[3].last]) expect(refusal).toContain("maxSubagents");
  await client.finish(MAIN, "a new message");
  expect(await client.subagents()).toHaveLength(3);
});

it("holds maxTotalPerSession over messages, until a reset", async () => {
  const { client, model } = await gateway({
    config: subagents({ maxTotalPerSession: 2 }),
    script: ({ last }) => (last === "@@m" ? delegate("@@a") : say("ok")),
  });
  for (const message of ["@@m", "@@m", "@@m"]) await client.finish(MAIN, message);
  expect(model.calls.at(-1).last).toContain("maxTotalPerSession");
  for (const message of ["/reset", "@@m"]) await client.finish(MAIN, message);
  expect(client.events("subagent.spawned")).toHaveLength(3);
});

it("rolls usage up the tree, cuts it four ways, and shows an unknown price as unknown", async () => {
  const { client } = await gateway({
    config: PRICED,
    script: steps({
      m: [batch({ task: "@@o", title: "o" }, { task: "@@w", model: "mock/unpriced" }), say("Done.")],
      o: [delegate("@@w"), say("ok")],
      w: say("ok"),
    }),
  });
  await client.request("sessions.patch", { key: MAIN, tags: ["project-x"] });
  await client.finish(MAIN, "@@m");
  const { sessionKey, handle } = await child(client, "o");
  const row = async (key) => (await client.request("sessions.describe", { key })).session;
  expect(await row(MAIN)).toMatchObject({
    usage: { calls: 2, costUsd: 0.4 },
    descendantUsage: { calls: 4, input: 400, output: 40, costUsd: null },
  });
  expect(await row(sessionKey)).toMatchObject({ usage: { calls: 2 }, descendantUsage: { calls: 1, costUsd: 0.2 } });
  expect(await client.request("usage.summary", { sessionKey: MAIN })).toMatchObject({
    total: { calls: 6, costUsd: null },
    byAgent: { main: { calls: 6 } },
    byModel: {
      "mock/scripted": { calls: 5, costUsd: expect.closeTo(1) },
      "mock/unpriced": { calls: 1, costUsd: null },
    },
    byTag: { "project-x": { calls: 6 } },
    byBranch: { [`${handle} (o)`]: { calls: 3 } },
  });
  expect(await client.ask(MAIN, "/usage")).toMatch(
    /Total: 6 calls, 660 tokens, cost unknown.*mock\/scripted: 5 calls, 550 tokens, \$1\.0000/s,
  );
});

it("does not let a model with no price slip past maxCostUsd", async () => {
  const { client, model } = await gateway({
    config: merge(PRICED, budget({ maxCostUsd: 100 })),
    script: steps({ m: [delegate("@@a", { model: "mock/unpriced" }), say("Done.")], a: use("ls") }),
  });
  await client.finish(MAIN, "@@m");
  expect(model.of("a").length).toBeLessThanOrEqual(1);
  expect(JSON.stringify(await client.history(MAIN))).toContain("maxCostUsd");
});
