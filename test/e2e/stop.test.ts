import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { gateway, hang, latch, MAIN, say, steps, subagents, until, use } from "../support/gateway.ts";
import { needs } from "../support/needs.ts";
import {
  after,
  batch,
  called,
  child,
  delegate,
  reportOf,
  resultIn,
  shown,
  slowTool,
  spawn,
  spawnAll,
  times,
  toolResults,
} from "./scene.ts";

const statuses = async (client) => (await client.subagents()).map(({ status }) => status);
const allClosed = (model) => until("every model call to be closed", () => model.open().length === 0);

/** A waiting orchestrator with one worker in the only slot and one in the queue. */
async function busyTree() {
  const run = await gateway({
    config: subagents({ maxConcurrent: 1 }),
    script: steps({
      m: [spawnAll("o"), say("Started."), say("Next.")],
      o: [batch("@@w SECRET_TASK", "@@w SECRET_TASK")],
      w: hang,
      other: say("Hello."),
    }),
  });
  const sent = await run.client.send(MAIN, "@@m");
  await Promise.all([called(run.model, "w"), run.client.reply(MAIN, /Started/)]);
  return { ...run, sent, orchestrator: await child(run.client, "o") };
}

describe("a stop", () => {
  it.each([
    ["/stop", async (client) => expect(await client.ask(MAIN, "/stop")).toBe("Stopped 3 sub-agents.")],
    ["sessions.abort", (client) => client.request("sessions.abort", { key: MAIN })],
    ["chat.abort", (client, { runId }) => client.request("chat.abort", { sessionKey: MAIN, runId })],
  ])("by %s ends running, queued and waiting descendants, and wakes nobody", async (_, stop) => {
    const { client, model, sent } = await busyTree();
    await stop(client, sent);
    expect(await client.ended(sent)).toMatchObject({ status: "cancelled" });
    expect(await statuses(client)).toEqual(["cancelled", "cancelled", "cancelled"]);
    await allClosed(model);
    expect(await client.ask(MAIN, "go on")).toBe("Next.");
    expect(model.calls).toHaveLength(5);
    expect(model.calls.at(-1).heard).not.toContain("cancelled");
  });

  it("ends the run and its queued messages, gives each open call a result, and spares other conversations", async () => {
    const go = latch();
    const { client, model } = await gateway({
      script: steps({ m: [use("slow"), say("Next.")], other: after(go, say("Hello.")) }),
      tools: [slowTool("slow", { kind: "effect" })],
    });
    const sent = [await client.send(MAIN, "@@m"), await client.send(MAIN, "QUEUED")];
    const other = await client.send("agent:main:other", "@@other");
    await client.event("session.activity");
    await client.ask(MAIN, "/stop");
    for (const { runId } of sent)
      await client.event("chat", (chat) => chat.runId === runId && chat.state === "aborted");
    go.open();
    expect((await client.ended(other)).text).toBe("Hello.");
    expect(await client.ask(MAIN, "go on")).toBe("Next.");
    expect(model.of("m")[1].results).toEqual([expect.stringContaining("may or may not have happened")]);
    expect(model.of("m")[1].heard).not.toContain("QUEUED");
    expect(await client.ask(MAIN, "/stop")).toBe("Nothing was running.");
  });

  it("of one run spares what another message spawned", async () => {
    const go = latch();
    const { client } = await gateway({
      script: steps({
        m: [spawn("@@a"), say("One."), spawn("@@b"), say("Two."), say("B is done.")],
        a: hang,
        b: after(go, say("ok")),
      }),
    });
    const [first, second] = [await client.send(MAIN, "@@m"), await client.send(MAIN, "more")];
    await client.reply(MAIN, /Two/);
    await client.request("chat.abort", { runId: first.runId });
    go.open();
    expect((await client.ended(second)).text).toBe("B is done.");
    expect((await reportOf(client, "a")).status).toBe("cancelled");
  });
});

needs("ps")("a stop", () => {
  it.each([
    ["/stop", (client) => client.ask(MAIN, "/stop")],
    ["chat.abort", (client, { runId }) => client.request("chat.abort", { runId })],
    ["/reset", (client) => client.ask(MAIN, "/reset")],
  ])("by %s kills the processes of a child's exec", async (_, stop) => {
    const command = "sleep 90 & echo $! $$ > pids.tmp; mv pids.tmp pids; sleep 90";
    const { client, home } = await gateway({
      config: { tools: { ask: [] } },
      script: steps({ m: [delegate("@@a")], a: [use("exec", { command })] }),
    });
    const patience = { timeout: 20_000, interval: 10 };
    const sent = await client.send(MAIN, "@@m");
    const pids = await vi.waitFor(() => readFileSync(home.path("workspace/pids"), "utf8").match(/\d+/g), patience);
    expect(pids.filter(isAlive)).toHaveLength(2);
    await stop(client, sent);
    await vi.waitFor(() => expect(pids.filter(isAlive)).toEqual([]), patience);
  });
});

/** A process that has died and that nobody has reaped yet does not count. */
const isAlive = (pid) => /^[^Z]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout.trim());

describe("killing an orchestrator", () => {
  it.each([
    ["/subagents kill", (client) => client.ask(MAIN, "/subagents kill 1")],
    ["subagents.kill", (client, key) => client.request("subagents.kill", { target: key })],
    ["sessions.delete", (client, key) => client.request("sessions.delete", { key })],
  ])("by %s ends its subtree, and its parent gets one report", async (how, kill) => {
    const { client, model, sent, orchestrator } = await busyTree();
    await kill(client, orchestrator.sessionKey);
    await client.ended(sent);
    expect(times(model.of("m").at(-1).heard, '"status":"cancelled"')).toBe(1);
    expect(await statuses(client)).toEqual(how === "sessions.delete" ? [] : ["cancelled", "cancelled", "cancelled"]);
    await allClosed(model);
  });

  it("by its parent does the same", async () => {
    const go = latch();
    const { client, model } = await gateway({
      script: steps({
        m: [spawnAll("o"), after(go, use("subagents", { action: "kill", target: "o" })), say("Done.")],
        o: [delegate("@@w")],
        w: hang,
      }),
    });
    const sent = await client.send(MAIN, "@@m");
    await called(model, "w");
    go.open();
    await client.ended(sent);
    expect(resultIn(model.of("m")[2])).toMatchObject({ status: "cancelled", stopped: 2 });
    expect(await statuses(client)).toEqual(["cancelled", "cancelled"]);
    expect(await toolResults(client, (await child(client, "o")).sessionKey)).toMatchObject([{ isError: true }]);
  });
});

describe("a reset", () => {
  it.each([
    ["/reset", (client) => client.ask(MAIN, "/reset")],
    ["/new", (client) => client.ask(MAIN, "/new")],
    ["sessions.reset", (client) => client.request("sessions.reset", { key: "main" })],
  ])("by %s cancels the tree and starts empty, while children's transcripts stay", async (_, reset) => {
    const { client, model, orchestrator } = await busyTree();
    await client.ask("agent:main:other", "@@other");
    await reset(client);
    expect(await client.history(MAIN)).toEqual([]);
    expect(await statuses(client)).not.toContain("working");
    expect(await client.ask(MAIN, "/subagents")).toMatch(/^No sub-agents/);
    await client.finish(MAIN, "@@other");
    expect(model.calls.at(-1).body.messages).toHaveLength(2);
    expect(model.calls.at(-1).raw).not.toContain("SECRET_TASK");
    expect(await client.history(orchestrator.sessionKey)).toHaveLength(3);
    expect(await client.history("agent:main:other")).toHaveLength(2);
  });

  it("drops a report that was waiting to be read", async () => {
    const go = latch();
    const { client, model } = await gateway({
      script: steps({ m: [spawn("@@a"), hang], a: after(go, say("OLD")), fresh: [say("Hello.")] }),
    });
    await client.send(MAIN, "@@m");
    await called(model, "m", 2);
    go.open();
    await reportOf(client, "a");
    await client.ask(MAIN, "/reset");
    await client.finish(MAIN, "@@fresh");
    expect(JSON.stringify(await client.history(MAIN))).not.toContain("OLD");
  });

  it("cancels a person's own follow-up in an ended child", async () => {
    const { client, model } = await gateway({
      script: steps({ m: [delegate("@@a"), say("Done.")], a: [say("ok"), hang] }),
    });
    await client.finish(MAIN, "@@m");
    const { sessionKey } = await child(client, "a");
    const followUp = await client.send(sessionKey, "one more thing");
    await called(model, "a", 2);
    expect(await client.ask(MAIN, "/reset")).toMatch(/Stopped 1 sub-agent/);
    expect(await client.ended(followUp)).toMatchObject({ status: "cancelled" });
    expect(await client.history(sessionKey)).toHaveLength(3);
  });

  it("fails, names the child and clears nothing while a tool ignores its abort; /stop names it too", async () => {
    const stuck = slowTool("stuck", { heedsAbort: false });
    const { client, clock } = await gateway({
      tools: [stuck],
      script: steps({ m: [delegate("@@a")], a: [use("stuck")] }),
    });
    await client.send(MAIN, "@@m");
    await stuck.started();
    const { handle } = await child(client, "a");
    for (const command of ["/reset", "/stop"]) {
      const answer = client.ask(MAIN, command);
      await client.ask(MAIN, "/status");
      clock.skip(10_000);
      expect(await answer).toContain(handle);
    }
    expect(await client.history(MAIN)).toHaveLength(3);
    stuck.release();
    expect(await client.ask(MAIN, "/reset")).toBe("The conversation was reset.");
    expect(await client.history(MAIN)).toEqual([]);
  });
});

it("deletes a conversation with its whole tree", async () => {
  const { client, model, orchestrator } = await busyTree();
  await client.request("sessions.delete", { key: MAIN });
  expect((await client.request("sessions.list")).sessions).toEqual([]);
  await expect(client.history(orchestrator.sessionKey)).rejects.toThrow(/no session/);
  await allClosed(model);
  expect(await client.ask(MAIN, "@@other")).toBe("Hello.");
  expect(shown(client, MAIN)).toEqual(["Started.", "Hello."]);
});
