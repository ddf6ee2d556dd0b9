// Heavy work in a whole gateway. Its deadline is lifted, so a bystander is answered only if it need not wait for it.
import { expect, it, onTestFinished } from "vitest";
import { toolFrom } from "../../src/library/tool.ts";
import { serve } from "../channels/networks/server.ts";
import { gateway, MAIN, say, steps, until, use, useAll } from "../support/gateway.ts";
import { needs } from "../support/needs.ts";
import { BACKTRACKING, hasWorkedLong, isWorker, TRAP, withoutDeadline, workersOf } from "./watch.ts";

const OTHER = "agent:main:other";
const range = (length) => Array.from({ length }, (_, index) => index);

const parameters = { type: "object", properties: { word: BACKTRACKING } };
const spell = toolFrom({ name: "spell", description: "Spells.", parameters, readOnly: true, run: () => "spelt" });

/** The parser looks for each stray end tag among all the tags that are open. */
const TANGLED = "<b>".repeat(300_000) + "</i>".repeat(250_000);

async function site() {
  const headers = { "content-type": "text/html" };
  const { url, close } = await serve(({ path }) => new Response(path === "/" ? "<p>Hello" : TANGLED, { headers }));
  onTestFinished(close);
  return url;
}

const fetchAll = (url) =>
  useAll(
    "web_fetch",
    range(8).map((page) => ({ url: `${url}/${page}` })),
  );
const editRuns = () =>
  use("edit", { path: "runs.txt", oldText: `${"a".repeat(9999)}b${"a".repeat(9999)}`, newText: "" });

const CASES = [
  ["eight tangled pages", "readPage", fetchAll],
  ["a pattern in a plugin's tool", "faultInArguments", () => use("spell", { word: TRAP })],
  ["an edit of a repetitive file", "changeText", editRuns],
];

needs("pgrep")("heavy work", () => {
  it.each(CASES)("holds up no other conversation, and ends with a stop: %s", async (_, job, heavy) => {
    const seen = withoutDeadline(job);
    const url = await site();
    const { client, stop } = await gateway({
      tools: [spell],
      config: { tools: { web: { fetch: { allowPrivateHosts: ["127.0.0.1"] } } } },
      files: { "workspace/runs.txt": "a".repeat(15_000_000) },
      script: steps({
        heavy: [heavy(url)],
        light: [use("web_fetch", { url }), use("spell", { word: "aa" }), ({ results }) => say(results.join())],
      }),
    });
    const receipt = await client.send(MAIN, "@@heavy");
    await until("the heavy job", () => seen.begun > 0);
    const [busy] = workersOf();
    expect(await client.ask(OTHER, "@@light")).toMatch(/Hello,spelt$/);
    expect(await client.ask(MAIN, "/stop")).toMatch(/^Stopped[^\n]*$/);
    expect(await client.ended(receipt)).toMatchObject({ status: "cancelled" });
    expect(isWorker(busy)).toBe(false);
    await stop();
    expect(workersOf()).toEqual([]);
  });

  it("ends when the built gateway is killed", async () => {
    const url = await site();
    const run = await gateway({
      separate: true,
      config: { tools: { web: { fetch: { allowPrivateHosts: ["127.0.0.1"] } } } },
      script: steps({ heavy: [use("web_fetch", { url }), fetchAll(url)] }),
    });
    await run.client.send(MAIN, "@@heavy");
    await until("the first page", () => run.model.calls[1]?.last.includes("Hello"));
    const [worker] = workersOf(run.process.child.pid);
    await expect.poll(() => hasWorkedLong(worker)).toBe(true);
    await run.stop("SIGKILL");
    await expect.poll(() => isWorker(worker)).toBe(false);
  });
});
