import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { called, times } from "../e2e/scene.ts";
import { hang, latch, MAIN, merge, say, steps, subagents, until, use } from "../support/gateway.ts";
import { conducting, echo, FAIL, many, numberOf } from "./conduct.ts";

describe("after kill -9", () => {
  it("goes on with the same order, time and chance, and repeats no child, line or effect", async () => {
    const first = latch();
    let isRestarted = false;
    const run = await conducting({
      child(call) {
        if (call.who === "last") return isRestarted ? echo(call) : hang;
        return call.who === "a" ? first.then(() => echo(call)) : echo(call);
      },
    });
    const sent = await run.send(`const seen = [Math.random(), Date.now()];
      await Promise.all(["a", "b"].map(async (who) => { seen.push((await agent("@@" + who)).text, new Date()); log(who + " is done"); }));
      await tool("write", { path: "seen.txt", content: JSON.stringify(seen), append: true });
      await agent("@@last");
      return seen;`);
    await run.client.event("subagent.message", ({ text }) => text === "b is done");
    first.open();
    await called(run.model, "last");
    isRestarted = true;
    await run.restart();
    const { text } = await run.client.request("agent.wait", { runId: sent.runId, timeoutMs: 20_000 }).then(async () => {
      const [, , , answer] = await run.client.history(MAIN);
      return JSON.parse(answer.content[0].text);
    });
    expect(text).toMatch(/did b.*did a/);
    expect(readFileSync(run.home.path("workspace/seen.txt"), "utf8")).toBe(text);
    expect(run.children().sort()).toEqual(["a", "b", "last", "last"]);
    const { key } = (await run.client.subagents()).find(({ isWorkflow }) => isWorkflow);
    expect(times(JSON.stringify(await run.client.history(key)), "b is done")).toBe(1);
  });

  it("loses no result and no count in a long replay, and still knows the line of an earlier failure", async () => {
    let isRestarted = false;
    const run = await conducting({
      config: subagents({ maxChildrenPerAgent: 4 }),
      child: (call) => (numberOf(call) === 3 ? FAIL : numberOf(call) < 700 || isRestarted ? echo(call) : hang),
    });
    const { runId } = await run.send(`phase("All");
      ${many(900, "allSettled")}
      log(all.every(({ value }, n) => n === 3 || value.text === "did n" + n));
      throw all[3].reason;`);
    await until("the 700th", () => run.children().length === 704);
    isRestarted = true;
    await run.restart();
    await run.client.request("agent.wait", { runId, timeoutMs: 20_000 });
    const [, , , answer] = await run.client.history(MAIN);
    const report = JSON.parse(answer.content[0].text);
    expect(report.statusMessage).toMatch(/line 2: .*zorp/);
    expect(report.agents).toMatch(/^900 agents: 899 completed, 1 failed, 0 cancelled/);
    expect(run.client.events("subagent.message")).toMatchObject([{ text: "true" }]);
    expect(run.children()).toHaveLength(904);
  }, 60_000);

  it("starts no agent during a long replay if the script has yet to hear of a failure", async () => {
    const failing = latch();
    const run = await conducting({
      config: merge(subagents({ maxChildrenPerAgent: 4 }), { tools: { ask: ["write"] } }),
      child: (call) => (numberOf(call) < 700 ? echo(call) : numberOf(call) > 700 ? hang : failing.then(() => FAIL)),
    });
    // No result reaches a script while its tool call waits for a person.
    const { runId } = await run.send(`const all = Array.from({ length: 900 }, (_, n) => agent("@@n" + n));
      await Promise.all(all.slice(0, 700));
      await tool("write", { path: "half.txt", content: "x" });
      await Promise.all(all);`);
    const { id } = await run.client.event("approval.requested");
    await until("the 700th", () => run.children().length === 704);
    failing.open();
    await run.client.event("subagent.completed", ({ status }) => status === "failed");
    await run.restart();
    await run.client.ask(MAIN, `/approve ${id}`);
    await run.client.request("agent.wait", { runId, timeoutMs: 20_000 });
    const answer = (await run.client.history(MAIN)).at(-1);
    expect(JSON.parse(answer.content[0].text).agents).toMatch(
      /^900 agents: 700 completed, 1 failed, 199 cancelled \(196 never started\)/,
    );
  }, 60_000);
});

it("starts no agent into a spent quota, and each goes on from its last step", async () => {
  let isSpent = false;
  const run = await conducting({
    config: subagents({ maxChildrenPerAgent: 2 }),
    child(call) {
      if (call.who === "n1" && call.step === 1 && !run.client.events("subagent.status").some(isHeld)) isSpent = true;
      if (isSpent) return { status: 402, error: "Insufficient credits" };
      return call.step === 0 ? use("ls") : echo(call);
    },
  });
  const isHeld = ({ statusMessage }) => statusMessage?.startsWith("on hold");
  const sent = await run.send(`${many(30)} return all.length;`);
  await run.client.reply(MAIN, /Insufficient credits/);
  await until(
    "both to be held",
    () =>
      new Set(
        run.client
          .events("subagent.status")
          .filter(isHeld)
          .map(({ runId }) => runId),
      ).size === 2,
  );
  expect(new Set(run.children()).size).toBeLessThanOrEqual(4);
  isSpent = false;
  await run.client.ask(MAIN, "/retry");
  expect((await run.resultOf(sent)).agents).toBe("30 agents: 30 completed, 0 failed, 0 cancelled.");
  expect(run.model.of("n1").filter(({ step }) => step === 0)).toHaveLength(1);
});

describe("resume", () => {
  it("goes by task and options in any order, takes each child once, and lasts through a chain", async () => {
    let failing = ["c", "d"];
    const run = await conducting({ child: (call) => (failing.includes(call.who) ? FAIL : echo(call)) });
    const asking = (
      list,
    ) => `const all = await Promise.allSettled(${JSON.stringify(list)}.map(([who, options]) => agent("@@" + who, options)));
      await tool("write", { path: "runs.txt", content: "x", append: true });
      return all.map(({ value }) => value?.text ?? "-").join();`;
    const first = await run.conduct(asking([["a", { label: "A", role: "general" }], ["b"], ["c"], ["d"], ["e"]]));
    expect(first.text).toBe("did a,did b,-,-,did e");

    failing = ["d"];
    const script = asking([
      ["d"],
      ["c"],
      ["b"],
      ["b"],
      ["a", { role: "general", label: "A" }],
      ["e", { role: "reviewer" }],
    ]);
    const second = await run.conduct({ script, resume: first.handle });
    expect(second.agents).toMatch(/^6 agents: 5 completed \(2 reused\), 1 failed/);
    expect(run.children().slice(5).sort()).toEqual(["b", "c", "d", "e"]);

    failing = [];
    const third = await run.conduct({ resume: second.handle });
    expect(third).toMatchObject({
      text: "did d,did c,did b,did b,did a,did e",
      agents: expect.stringContaining("(5 reused)"),
    });
    expect(run.children().slice(9)).toEqual(["d"]);
    expect(readFileSync(run.home.path("workspace/runs.txt"), "utf8")).toBe("xxx");

    expect((await run.conduct({ script })).agents).not.toContain("reused");
  });
});

describe("/workflow", () => {
  const files = {
    "agents/workflows/Greet.js": `// Greets somebody.\r\n// args: a name.\r\nphase("Greeting");\r\nreturn (await agent("@@" + (args.who ?? args))).text;`,
  };

  it("runs a saved script with no model above it, and the model hears of it afterwards", async () => {
    const run = await conducting({
      files,
      child: (call) => (call.who === "ben" && call.step === 0 ? echo(call) : say("heard")),
    });
    expect(await run.client.ask(MAIN, "/workflow")).toBe("- greet: Greets somebody. args: a name.");
    expect(await run.client.ask(MAIN, "/workflow nope")).toBe('There is no saved workflow "nope". They are: greet.');
    expect(await run.client.ask(MAIN, "/workflow greet {who")).toContain("begin like JSON");
    expect(await run.client.ask(MAIN, "/workflow greet {who: 'ben'}")).toBe(
      "did ben\n\n(1 agent: 1 completed, 0 failed, 0 cancelled.)",
    );
    expect(run.model.calls).toHaveLength(1);

    await run.client.ask(MAIN, "@@me what happened?");
    const { heard, body } = run.model.calls.at(-1);
    expect(heard).toContain("did ben");
    expect(JSON.stringify(body.tools)).toContain("- greet: Greets somebody.");
  });

  it("is told of its failure though the model has waited for the report", async () => {
    const gate = latch();
    const run = await conducting({
      files,
      child: (call) => {
        if (call.who === "ben") return gate.then(() => FAIL);
        return call.called.includes("subagents") ? say("It failed.") : use("subagents", { action: "wait" });
      },
    });
    const sent = await run.client.send(MAIN, "/workflow greet ben");
    await called(run.model, "ben");
    await run.client.send(MAIN, "@@me how is it going?");
    await run.client.event("tool.started", ({ name }) => name === "subagents");
    gate.open();
    expect(await run.client.ended(sent)).toMatchObject({ status: "failed", text: expect.stringContaining("zorp") });
  });

  it("answers though a person wrote meanwhile, and says how to go on after a failure", async () => {
    const gate = latch();
    const run = await conducting({
      files,
      child: steps({ ben: () => gate.then(() => (isMended ? say("Hello") : FAIL)), me: say("Hi") }),
    });
    let isMended = false;
    const sent = await run.client.send(MAIN, "/workflow greet ben");
    await called(run.model, "ben");
    await run.client.request("chat.send", { sessionKey: MAIN, message: "@@me", steer: true, idempotencyKey: "k" });
    await run.client.reply(MAIN, /^Hi$/);
    gate.open();
    const { status, text } = await run.client.ended(sent);
    expect([status, text]).toEqual(["failed", expect.stringContaining("zorp")]);
    isMended = true;
    expect(await run.client.ask(MAIN, /\/workflow --resume \S+/.exec(text)[0])).toMatch(/^Hello/);
    expect(run.model.of("me")).toHaveLength(1);
  });
});
