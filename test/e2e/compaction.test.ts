import { expect, it } from "vitest";
import { transact } from "../../src/runs/tx.ts";
import { NO_USAGE } from "../../src/sessions/usage.ts";
import { gateway, hang, MAIN, say, use } from "../support/gateway.ts";
import { child, quickTool, spawnAll, together, withModels } from "./scene.ts";

const WINDOW = 16_000;
const config = withModels({ id: "scripted", contextWindow: WINDOW });
const TOO_LONG = { status: 400, error: "This model's maximum context length was exceeded" };
const isSummarising = ({ tools }) => tools.length === 0;
const toolOf = (characters) => ({ ...quickTool("dump"), run: async () => ({ text: "word ".repeat(characters / 5) }) });

it("summarises before the window fills, keeping the task, calls with their results, and the live children", async () => {
  let dumps = 0;
  const { client, model } = await gateway({
    config,
    tools: [toolOf(3000)],
    script: (call) => {
      if (call.last === "@@a") return hang;
      if (isSummarising(call)) return say("THE SUMMARY");
      if (call.last === "THE TASK") return spawnAll("a");
      return dumps++ < 20 ? together(use("dump"), use("dump")) : say("Done.");
    },
  });
  expect(await client.ask(MAIN, "THE TASK")).toBe("Done.");
  expect(Math.max(...model.calls.map(({ bytes }) => bytes))).toBeLessThan(WINDOW * 4);
  expect(model.calls.filter(isSummarising).length).toBeGreaterThan(1);
  expect(model.calls.findLast(isSummarising).last).toContain("THE SUMMARY");
  const { body, results } = model.calls.at(-1);
  for (const kept of ["THE SUMMARY", "THE TASK", (await child(client, "a")).handle])
    expect(body.messages[1].content).toContain(kept);
  expect(results.length).toBeGreaterThan(0);
  expect(JSON.stringify(client.events("chat"))).not.toContain("SUMMARY");
  expect((await client.history(MAIN)).filter(({ toolName }) => toolName === "dump")).toHaveLength(40);
});

it("recovers when one huge result overflows a window that is smaller than the config says", async () => {
  const { client, model } = await gateway({
    tools: [toolOf(500_000)],
    script: (call) => {
      if (call.bytes > 20_000) return TOO_LONG;
      if (isSummarising(call)) return say("THE SUMMARY");
      return call.last === "THE TASK" ? use("dump") : say("Done.");
    },
  });
  expect(await client.ask(MAIN, "THE TASK")).toBe("Done.");
  expect(model.calls[1].last).toMatch(/cut; ask for less/);
  expect(model.calls.at(-1).last).toMatch(/THE SUMMARY.*THE TASK/s);
  expect(await client.ask(MAIN, "and now?")).toBe("Done.");
});

it("gives up, and says why, when nothing is ever short enough", async () => {
  const { client, model } = await gateway({ script: () => TOO_LONG });
  expect(await client.ask(MAIN, "hello")).toContain("maximum context length");
  expect(model.calls.length).toBeLessThan(10);
});

it("reads no more than its window in a conversation of 10,000 entries", async () => {
  const run = await gateway({ config, script: (call) => (call.last === "list" ? use("ls") : say("ok")) });
  const { runId } = await run.client.finish(MAIN, "hello");
  await transact(run.host, MAIN, async (tx) => {
    const session = await tx.sessions.get(MAIN);
    const answer = {
      role: "assistant",
      parts: [{ type: "text", text: "y".repeat(200) }],
      model: "mock/scripted",
      usage: NO_USAGE,
    };
    while (session.length < 10_000) {
      await tx.append(session, { id: runId }, { role: "user", source: "person", text: "x".repeat(200) });
      await tx.append(session, { id: runId }, answer);
    }
  });
  await run.client.finish(MAIN, "hello");

  const { client, model, host } = await run.restart();
  let rows = 0;
  const { transact: plain } = host.store;
  host.store.transact = (lock, body) =>
    plain(lock, (sql) =>
      body(async (...query) => {
        const found = await sql(...query);
        rows += found.length;
        return found;
      }),
    );
  await client.finish(MAIN, "list");
  const window = model.calls.at(-1).body.messages.length;
  expect(window).toBeLessThan(200);
  expect(rows).toBeGreaterThan(window);
  expect(rows).toBeLessThan(window + 50);
  rows = 0;
  await client.finish(MAIN, "list");
  expect(rows).toBeLessThan(50);
});
