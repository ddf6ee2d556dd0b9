import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { called, quickTool } from "../e2e/scene.ts";
import { defaults, hang, latch, MAIN, merge, say, steps, subagents, until, use } from "../support/gateway.ts";
import { conducting, echo, FAIL, many, numberOf } from "./conduct.ts";

describe("agent()", () => {
  it("starts children in the order asked, behind the child cap, and costs the conversation one call", async () => {
    let most = 0;
    const run = await conducting({
      config: subagents({ maxChildrenPerAgent: 3, maxFanOut: 2, maxSteps: 2 }),
      child(call) {
        most = Math.max(most, run.model.open().length);
        return say(`${numberOf(call)}`);
      },
    });
    const report = await run.conduct({ script: `${many(80)} return all.map(({ text }) => +text);`, title: "count" });
    const numbers = Array.from({ length: 80 }, (_, n) => n);
    expect(report).toMatchObject({ label: "count", status: "completed", text: JSON.stringify(numbers) });
    expect(report.agents).toBe("80 agents: 80 completed, 0 failed, 0 cancelled.");
    const spawned = run.client.events("subagent.spawned").filter(({ depth }) => depth === 2);
    expect(spawned.map(({ task }) => task)).toEqual(numbers.map((n) => `@@n${n}`));
    expect(most).toBeLessThanOrEqual(3);
    expect(run.model.of("t")).toHaveLength(2);
  });

  it("starts an item's second stage while another item's first is at work", async () => {
    const second = latch();
    const run = await conducting({
      child(call) {
        if (call.who === "quick2") second.open();
        return call.who === "slow1" ? second.then(() => echo(call)) : echo(call);
      },
    });
    const script = `const stages = async (item) => { await agent("@@" + item + 1); return (await agent("@@" + item + 2)).text; };
      return (await Promise.all(["slow", "quick"].map(stages))).join();`;
    expect((await run.conduct(script)).text).toBe("did slow2,did quick2");
  });

  it("gives the whole report, its value and its evidence, and declines a child's question", async () => {
    const run = await conducting({
      files: { "workspace/a.txt": "x" },
      config: subagents({ maxResultChars: 1000 }),
      child: steps({
        long: [use("read", { path: "a.txt" }), say("", { chunks: ["y".repeat(30_000)] })],
        json: [use("report", { message: "Which?", question: true }), ({ last }) => say(JSON.stringify({ last }))],
      }),
    });
    const script = `const { text, evidence, handle } = await agent("@@long");
      const { value } = await agent("@@json", { outputSchema: { type: "object" } });
      return [text.length, evidence.read.count, typeof handle, value.last].join();`;
    expect((await run.conduct(script)).text).toMatch(/^30000,1,string,Your parent declined/);
  });

  it("rejects what a spawn would refuse, and counts it", async () => {
    const run = await conducting();
    const script = `const options = [{ role: "wizard" }, { colour: "red" }, { fork: true }, { outputSchema: { type: "thing" } }, {}];
      const all = await Promise.allSettled(options.map((each) => agent("@@a", each)));
      return all.map(({ reason }) => reason?.message ?? "ok");`;
    const report = await run.conduct(script);
    expect(JSON.parse(report.text)).toEqual(
      [/no role "wizard"/, /colour/, /cannot have fork/, /outputSchema/, /^ok$/].map((each) =>
        expect.stringMatching(each),
      ),
    );
    expect(report.agents).toMatch(/^5 agents: 1 completed, 4 failed/);
  });
});

describe("the report", () => {
  const child = (call) => (call.who.startsWith("bad") ? FAIL : call.who === "slow" ? hang : echo(call));

  it("counts the failures that the script swallowed, with their causes, and fails if all did", async () => {
    const run = await conducting({ child });
    const some = await run.conduct(
      `await Promise.allSettled(["bad1", "good", "bad2"].map((who) => agent("@@" + who))); return "All fine!";`,
    );
    expect(some.status).toBe("completed");
    expect(some.agents).toMatch(/^3 agents: 1 completed, 2 failed, 0 cancelled. Failed: \S+ and 1 more: .*zorp/);
    const all = await run.conduct(`await agent("@@bad").catch(() => {}); return "All fine!";`);
    expect(all).toMatchObject({ status: "failed", statusMessage: "no agent completed, and 1 agent failed" });
  });

  it("counts as cancelled the children that the script did not wait for", async () => {
    const run = await conducting({ child, config: subagents({ maxChildrenPerAgent: 2 }) });
    const report = await run.conduct(
      `return (await Promise.race(["slow", "good", "late"].map((who) => agent("@@" + who)))).text;`,
    );
    expect(report).toMatchObject({ status: "completed", text: "did good" });
    expect(report.agents).toBe("3 agents: 1 completed, 0 failed, 2 cancelled (1 never started).");
    await until("no open call", () => run.model.open().length === 0);
  });

  it("starts none of those in line after a failure that ends the script, and takes them off the budget", async () => {
    const run = await conducting({
      config: merge(subagents({ maxChildrenPerAgent: 1 }), defaults({ budget: { maxSubagents: 30 } })),
      script: steps({
        t: [
          use("workflow", { script: many(29) }),
          use("workflow", { script: "return maxAgents;" }),
          ({ last }) => say(last),
        ],
        ...Object.fromEntries(Array.from({ length: 29 }, (_, n) => [`n${n}`, [n === 12 ? FAIL : say("ok")]])),
      }),
    });
    const second = await run.conduct({});
    expect(run.children()).toHaveLength(13);
    expect(second.text).toBe(`${30 - 13 - 2}`);
  });

  it("starts none of those in line while the last tool call of a script that has returned waits", async () => {
    const asked = latch();
    const run = await conducting({
      config: merge(subagents({ maxChildrenPerAgent: 1 }), { tools: { ask: ["write"] } }),
      child: (call) => (numberOf(call) < 10 ? echo(call) : asked.then(() => echo(call))),
    });
    const sent = await run.send(`const all = Array.from({ length: 30 }, (_, n) => agent("@@n" + n));
      await all[9];
      tool("write", { path: "last.txt", content: "x" });`);
    const { id } = await run.client.event("approval.requested");
    asked.open();
    await run.client.event("subagent.completed", ({ text }) => text === "did n10");
    await run.client.ask(MAIN, `/approve ${id}`);
    expect((await run.resultOf(sent)).agents).toBe(
      "30 agents: 11 completed, 0 failed, 19 cancelled (19 never started).",
    );
  });

  it("counts as failed a child that ran out of steps", async () => {
    const run = await conducting({
      config: subagents({ maxSteps: 2 }),
      child: ({ tools }) => (tools.length > 0 ? use("ls") : say("I did half.")),
    });
    expect((await run.conduct('await agent("@@a");')).agents).toMatch(/0 completed, 1 failed.*wrapped up early/);
  });

  it("ends at ten failures in a row, and passes up what was finished", async () => {
    const run = await conducting({
      config: subagents({ maxChildrenPerAgent: 1 }),
      child: (call) => ([0, 10].includes(numberOf(call)) ? echo(call) : FAIL),
    });
    const report = await run.conduct(many(500, "allSettled"));
    expect(report).toMatchObject({ status: "failed", statusMessage: expect.stringContaining("10 agents failed") });
    expect(report.agents).toMatch(/^500 agents: 2 completed, 19 failed, 479 cancelled \(479 never started\)/);
    expect(report.text).toContain("did n0");
    expect(run.children()).toHaveLength(21);
  });

  it("follows a stop, with no child left at work", async () => {
    const run = await conducting({ child: (call) => (numberOf(call) < 2 ? echo(call) : hang) });
    await run.send(many(100));
    await called(run.model, "n6");
    await run.client.event("subagent.status", ({ statusMessage }) => statusMessage === "2/100");
    const list = await run.client.ask(MAIN, "/subagents list");
    expect(list).toMatch(/░ 2\/100/);
    expect(list.match(/^ +1\.\d+ /gm)).toHaveLength(5);
    expect(await run.client.ask(MAIN, "/subagents send 1 hello")).toContain("its script reads no messages");
    await run.client.ask(MAIN, "/stop");
    const { status, tally } = await run.client.event("subagent.completed", (report) => report.tally);
    expect(status).toBe("cancelled");
    expect(tally.phases).toMatchObject([{ asked: 100, completed: 2, cancelled: 5 }]);
    expect(run.children()).toHaveLength(7);
  });
});

describe("tool()", () => {
  it("gives whole results or rejects, under the policy of a sub-agent", async () => {
    const run = await conducting({
      config: { tools: { subagents: { tools: { deny: ["edit"] } } } },
      files: {
        "workspace/big.txt": "a line\n".repeat(30_000),
        "workspace/huge.txt": "a line\n".repeat(400_000),
        "workspace/empty.txt": "",
      },
    });
    const script = `const attempt = (name, args) => tool(name, args).then((text) => text.length, (error) => error.message.slice(0, 50));
      await tool("write", { path: "out.txt", content: "made" });
      return Promise.all([
        attempt("read", { file_path: "big.txt" }), attempt("read", { path: "huge.txt" }), attempt("read", { path: "empty.txt" }),
        attempt("glob", { pattern: "*.none" }), attempt("edit", { path: "out.txt", oldText: "m", newText: "f" }),
        attempt("delegate", { task: "x" }), attempt("workflow", { script: "" }),
      ]);`;
    expect(JSON.parse((await run.conduct(script)).text)).toEqual([
      210_000,
      expect.stringContaining("its result is not whole"),
      0,
      0,
      expect.stringContaining("you do not have edit"),
      expect.stringContaining("cannot call delegate"),
      expect.stringContaining("you do not have workflow"),
    ]);
    expect(readFileSync(run.home.path("workspace/out.txt"), "utf8")).toBe("made");
  });

  it("is judged by hooks, as agent() is, and waits for a person", async () => {
    const [deploy, judged] = [quickTool("deploy", { kind: "effect" }), []];
    const run = await conducting({
      separate: false,
      tools: [deploy],
      config: { tools: { ask: ["deploy"] } },
      onToolCall({ tool, args }) {
        judged.push(tool);
        return args.task === "@@barred" ? { deny: "not today" } : undefined;
      },
    });
    const sent = await run.send(`const barred = await agent("@@barred").catch((error) => error.message);
      await agent("@@a");
      return barred + await tool("deploy");`);
    const { id } = await run.client.event("approval.requested");
    expect(deploy.calls).toEqual([]);
    await run.client.ask(MAIN, `/approve ${id}`);
    expect((await run.resultOf(sent)).text).toMatch(/not today.*deploy done/);
    expect(judged).toEqual(["workflow", "sessions_spawn", "sessions_spawn", "sessions_spawn", "deploy"]);
  });
});

describe("bounds", () => {
  it.each([
    ["its children would not fit", subagents({ maxSpawnDepth: 1 })],
    ["sessions_spawn is denied", { tools: { deny: ["sessions_spawn"] } }],
  ])("is not offered where %s", async (_, config) => {
    const run = await conducting({ separate: false, config, child: () => say("hello") });
    await run.client.ask("agent:main:other", "@@other");
    expect(run.model.calls[0].tools).not.toContain("workflow");
  });

  it("asks a person first where tools.ask names it", async () => {
    const run = await conducting({ separate: false, config: { tools: { ask: ["workflow"] } } });
    await run.send("return 1;");
    expect((await run.client.event("approval.requested")).tool).toBe("workflow");
  });

  it("counts the agents in line against maxAgents", async () => {
    const run = await conducting({ config: subagents({ maxChildrenPerAgent: 2 }) });
    const report = await run.conduct({ script: many(40, "allSettled"), maxAgents: 35 });
    expect(report.agents).toMatch(/^40 agents: 35 completed, 5 failed.*may start 35 agents/);
    expect(run.children()).toHaveLength(35);
  });

  it("lets those at work finish before it refuses an agent past the budget", async () => {
    const run = await conducting({ config: defaults({ budget: { maxSubagents: 8 } }) });
    const report = await run.conduct(many(9));
    expect(report.statusMessage).toMatch(/line 1: .*may start 7 agents/);
    expect(report.agents).toMatch(/^9 agents: 7 completed, 2 failed/);
    expect(run.model.of("n0")[0].tools).not.toContain("workflow");
  });

  it("shows a person the script that wants more agents, and the whole budget grows", async () => {
    const run = await conducting({
      config: merge(defaults({ budget: { maxSubagents: 3, maxModelCalls: 6 } })),
      files: { "agents/workflows/wide.js": `${many(10)} return "wide";` },
    });
    const sent = await run.send({ name: "wide", maxAgents: 10 });
    const { id } = await run.client.event("approval.requested");
    await run.client.reply(MAIN, /"maxAgents":10.*```js\nconst all = await/s);
    run.home.write("agents/workflows/wide.js", 'return "swapped";');
    await until("the reload", () => run.log().includes("Reloaded"));
    await run.client.ask(MAIN, `/approve ${id}`);
    expect(await run.resultOf(sent)).toMatchObject({ status: "completed", text: "wide" });
  });
});
