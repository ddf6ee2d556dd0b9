import { expect, it } from "vitest";
import { conducting } from "./conduct.ts";

it("fails a script that goes wrong, with the cause and its line", async () => {
  const run = await conducting();
  for (const [script, cause] of [
    ["const a = 1;\nconst b = ;", /line 2: SyntaxError/],
    ["\n\nnull.x;", /line 3: TypeError/],
    ["await agent('@@a');\nthrow 'no';", /failed: no$/],
    ["await agent(7);", /line 1: TypeError: agent\(\) takes a task/],
    ["const f = () => f() + 1;\nf();", /line 1: .*stack overflow/],
    ["JSON.parse('['.repeat(1e6));", /stack overflow/],
    ["const all = [];\nfor (;;) all.push(new Array(1e6).fill(0));", /more than 128 MB/],
    ["const all = [];\ntry { for (;;) all.push(new Uint8Array(1e7)); } catch {}\nreturn 'fine';", /more than 128 MB/],
    ["await new Promise(() => {});", /waits for a promise that nothing will ever settle/],
    ["return 'x'.repeat(3e6);", /3,000,000 characters are too many/],
    ["const a = {};\na.a = a;\nreturn a;", /circular/],
    ["tool('read', { path: 'none.txt' });\nreturn 'done';", /a tool\(\) that it did not wait for failed/],
    ["await import('node:fs');", /could not load module/],
  ])
    expect(await run.conduct(script), script).toMatchObject({
      status: "failed",
      statusMessage: expect.stringMatching(cause),
    });
}, 60_000);

it("stops a loop and an endless pattern, while others are answered", async () => {
  const run = await conducting();
  const scripts = ["try { for (;;) {} } catch {}", `/^(a+)+$/.test("${"a".repeat(60)}b");`];
  for (const [index, script] of scripts.entries())
    await run.client.send(`agent:main:${index}`, `@@t ${JSON.stringify({ script })}`);
  await run.client.event("subagent.status", ({ state }) => state === "running");
  expect(await run.client.ask("agent:main:other", "@@other")).toBe("did other");
  expect(run.client.events("subagent.completed")).toEqual([]);
  for (const index of scripts.keys())
    await run.client.reply(`agent:main:${index}`, /more than 5 s between two results/, 30_000);
}, 60_000);

it("gives a script nothing of its host", async () => {
  const run = await conducting();
  const script = `return [typeof process, typeof require, typeof fetch, typeof setTimeout, agent.constructor("return typeof process")()];`;
  expect(JSON.parse((await run.conduct(script)).text)).toEqual(Array(5).fill("undefined"));
});

it("leaves nothing of one script to the next", async () => {
  const run = await conducting();
  await run.conduct('globalThis.left = 1; Array.prototype.map = null; await agent("@@a");');
  const report = await run.conduct('return [typeof left, typeof [].map, (await agent("@@b")).text].join();');
  expect(report).toMatchObject({ text: "undefined,function,did b", agents: expect.stringMatching(/^1 agent: /) });
});
