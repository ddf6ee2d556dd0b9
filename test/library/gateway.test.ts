import { existsSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import * as z from "zod";
import { connect, createGateway, defineAgent, defineTool } from "../../src/index.ts";
import { makeHome, merge } from "../support/home.ts";
import { hang, say, startModel, steps, use, useAll } from "../support/model.ts";
import { until } from "../support/until.ts";

const tool = (name, run, more) => defineTool({ name, description: name, run, ...more });
const echo = ({ last }) => say(last);

async function start(plans, { config, ...options } = {}) {
  const model = await startModel(steps(plans));
  const home = makeHome({ modelUrl: model.url });
  const base = {
    models: { providers: { mock: { api: "openai-completions", baseUrl: model.url } } },
    agents: { defaults: { model: "mock/scripted", workspace: home.path("workspace") } },
  };
  const log = [];
  const open = async (more) => {
    const gateway = await createGateway({ config: merge(base, config), log: log.push.bind(log), ...options, ...more });
    onTestFinished(gateway.close);
    return gateway;
  };
  onTestFinished(() => {
    model.close();
    home.remove();
    expect(model.faults).toEqual([]);
  });
  return { gateway: await open(), open, model, home, log };
}

it("runs agents that are passed as sub-agents, each with only its own tools and instructions", async () => {
  const whoami = tool("whoami", (_, { agentId }) => `I am ${agentId}`);
  const leaf = defineAgent({ id: "leaf", instructions: "Be brief.", tools: [whoami, "read"] });
  const middle = defineAgent({ id: "middle", subagents: [leaf] });
  const calls = [];
  const { gateway, model } = await start(
    {
      top: [use("delegate", { agentId: "middle", task: "@@middle" }), echo],
      middle: [use("delegate", { agentId: "leaf", task: "@@leaf" }), echo],
      leaf: [use("whoami"), echo],
    },
    { agents: [defineAgent({ id: "top", subagents: [middle, leaf] })], onToolCall: (call) => void calls.push(call) },
  );
  const answer = await gateway.ask("@@top");
  expect(answer).toMatchObject({ status: "completed", text: expect.stringContaining("I am leaf") });
  expect(model.of("leaf")[0].tools.toSorted()).toEqual(["read", "report", "whoami"]);
  expect(model.of("leaf")[0].system).toContain("Be brief.");
  expect(model.of("top")[0].tools).not.toContain("whoami");
  expect(calls.at(-1)).toMatchObject({ tool: "whoami", lineage: calls.map(({ sessionKey }) => sessionKey) });
  expect(calls[0].sessionKey).toBe(answer.sessionKey);
});

it("gives the model text for whatever a tool returns or throws", async () => {
  const cycle = { name: "loop" };
  cycle.self = cycle;
  const thrower = (value) => () => Promise.reject(value);
  const cases = [
    [() => {}, "Done."],
    [() => null, "null"],
    [() => ({ text: 5 }), '{"text":5}'],
    [() => new Map([["a", new Set([1])]]), '[["a",[1]]]'],
    [() => ({ big: 1n }), "big: 1n"],
    [() => cycle, "loop"],
    [() => Symbol("odd"), "Symbol(odd)"],
    [() => "x".repeat(60_000), "ask for less"],
    [thrower(Object.create(null)), "{}"],
    [thrower(Object.assign(new Error(), { message: 7 })), "7"],
    [thrower(new Error()), "gave no reason"],
  ];
  const args = cases.map((_, index) => ({ index }));
  const { gateway, model } = await start(
    { a: [useAll("odd", args), say("fine")] },
    { tools: [tool("odd", ({ index }) => cases[index][0](), { readOnly: true })] },
  );
  expect((await gateway.ask("@@a")).text).toBe("fine");
  expect(model.calls[1].results).toEqual(cases.map(([, text]) => expect.stringContaining(text)));
});

it.each([
  ["zod", z.object({ n: z.number() })],
  ["JSON Schema", { type: "object", properties: { n: { type: "number" } }, required: ["n"] }],
])("shows the model a tool's %s, and checks the arguments against it", async (_, parameters) => {
  const { gateway, model } = await start(
    { a: [useAll("double", [{ n: "x" }, { n: 2 }]), say("fine")] },
    { tools: [tool("double", ({ n }) => n * 2, { parameters })] },
  );
  await gateway.ask("@@a");
  expect(model.calls[0].raw).toContain('"properties":{"n":{"type":"number"}}');
  expect(model.calls[1].results).toEqual([expect.stringMatching(/Bad arguments.*number/s), "4"]);
});

it("runs a call only if onToolCall gives consent", async () => {
  const verdicts = ["allow", undefined, "deny", { deny: "not today" }, "ask", false, "yes"];
  const ran = [];
  const args = [...verdicts, "throws"].map((_, index) => ({ index }));
  const { gateway, model, log } = await start(
    { a: [useAll("act", args), say("fine")] },
    {
      tools: [tool("act", ({ index }) => ran.push(index))],
      onToolCall: ({ args }) => (args.index in verdicts ? verdicts[args.index] : Promise.reject(new Error("down"))),
    },
  );
  await gateway.ask("@@a");
  expect(ran).toEqual([0, 1]);
  expect(model.calls[1].results[3]).toContain("not today");
  expect(log.join("\n")).toMatch(/it returned false.*createGateway: down/s);
});

it.each([
  ["throws", () => JSON.parse("{")],
  ["rejects", () => Promise.reject(Object.create(null))],
  ["never returns", () => new Promise(() => {})],
])("is not harmed by an onSessionEvent that changes the event and %s", async (_, misbehave) => {
  const seen = [];
  const { gateway } = await start(
    { a: [use("delegate", { task: "@@b" }), echo], b: say("from b") },
    {
      onSessionEvent({ event, payload }) {
        seen.push(event);
        payload.text = "changed";
        if (payload.usage) payload.usage.input = -1e6;
        return misbehave();
      },
    },
  );
  const { text, usage } = await gateway.ask("@@a");
  expect(text).toContain("from b");
  expect(usage.input).toBe(300);
  expect(seen.filter((event) => event === "subagent.completed")).toHaveLength(1);
});

it("tells what is running, and stops the tree when the signal aborts", async () => {
  const { gateway, model } = await start(
    { a: useAll("delegate", [{ task: "@@b", role: "reviewer" }, { task: "@@b" }]), b: hang },
    { config: { agents: { defaults: { subagents: { maxChildrenPerAgent: 3, roles: { poet: {} } } } } } },
  );
  const { subagents } = gateway;
  expect(subagents.roles().map(({ name }) => name)).toEqual(expect.arrayContaining(["reviewer", "poet"]));
  expect(await subagents.concurrency("main")).toEqual({ active: 0, limit: 3 });

  const stop = new AbortController();
  const answer = gateway.ask("@@a", { sessionKey: "main", signal: stop.signal });
  await until("both children", () => model.of("b").length === 2);
  expect((await subagents.running()).map(({ role }) => role).sort()).toEqual(["reviewer", undefined]);
  expect(await subagents.concurrency("main")).toEqual({ active: 2, limit: 3 });
  stop.abort();
  expect((await answer).status).toBe("cancelled");
  expect(await subagents.running()).toEqual([]);
});

it("gives a failure as a result, and starts a conversation unless it is given one", async () => {
  const { gateway } = await start({ a: [say("first"), say("second")], b: { status: 400, error: "no such thing" } });
  const { sessionKey } = await gateway.ask("@@a");
  expect((await gateway.ask("@@a")).text).toBe("first");
  expect((await gateway.ask("more", { sessionKey })).text).toBe("second");
  expect(await gateway.ask("@@b")).toMatchObject({ status: "failed", text: expect.stringContaining("no such thing") });
  await expect(gateway.ask("hi", { agentId: "nobody" })).rejects.toThrow('No agent "nobody"');
});

it("rejects an open ask at close, and goes on with its work from a state folder", async () => {
  const plans = { a: hang };
  const { open, model, home } = await start(plans);
  const first = await open({ stateDir: home.path("kept") });
  const rejected = expect(first.ask("@@a")).rejects.toThrow("closed");
  await until("the call", () => model.calls.length > 0);
  await first.close();
  await rejected;
  await expect(first.ask("@@a")).rejects.toThrow("closed");

  plans.a = say("after all");
  const ended = await new Promise((resolve) => {
    const onSessionEvent = ({ event, payload }) => event === "request.ended" && resolve(payload);
    void open({ stateDir: home.path("kept"), onSessionEvent });
  });
  expect(ended.text).toBe("after all");
});

it("serves from a config file, to the typed client", async () => {
  const { open, home } = await start({ a: [use("ping"), echo] }, { tools: [tool("ping", () => "pong")] });
  const gateway = await open({ config: home.configFile, serve: true });
  const client = await connect(gateway.server);
  expect((await client.request("agent", { message: "@@a" })).result.payloads).toEqual([{ text: "pong" }]);
  expect(existsSync(home.path("state"))).toBe(true);
  await gateway.close();
  await client.closed;
});

it("follows a config file that was named by a relative path after the process changes its folder", async () => {
  const { open, home } = await start({});
  const before = process.cwd();
  onTestFinished(() => process.chdir(before));
  process.chdir(home.dir);
  const { subagents } = await open({ config: "config.json5" });
  process.chdir(before);
  home.writeConfig({ agents: { defaults: { subagents: { roles: { poet: {} } } } } });
  await expect.poll(() => subagents.roles().map(({ name }) => name)).toContain("poet");
});

it.each([
  [{ config: { agents: { default: {} } } }, /agents\.default .*defaults/],
  [{ agents: [{ id: "a", subagents: [{ id: "a" }] }] }, 'two agents have the id "a"'],
  [{ agents: [{ id: "a" }], config: "config.json5" }, "not with a file"],
  [{ tools: [tool("Read", () => {})] }, "taken by ramify"],
  [{ onToolcall() {} }, "onToolcall"],
  ["config.json5", "createGateway: must be given an object"],
  [{ config: new URL("file:///config.json5") }, "config: must be a config, or the path"],
  [{ agents: { defaults: {} } }, "agents: must be a list of agents"],
  [{ tools: tool("t", () => {}) }, "tools: must be a list"],
  [{ agents: [{ id: "a", subagents: [undefined] }] }, 'the agent "a": subagents[0]: must be an agent'],
  [{ agents: [{ id: "a", tools: "read" }] }, 'the agent "a": tools: must be a list'],
  [{ agents: [{ id: "a", instructions: ["Be brief."] }] }, 'the agent "a": instructions: '],
])("refuses to start with %j", (options, message) => expect(createGateway(options)).rejects.toThrow(message));
