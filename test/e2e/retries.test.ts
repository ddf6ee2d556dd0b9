import { describe, expect, it } from "vitest";
import { defaults, gateway, MAIN, merge, say, steps, subagents, use } from "../support/gateway.ts";
import { agents, batch, delegate, quickTool, shown, withModels } from "./scene.ts";

const profiles = (keys) => ({
  version: 1,
  profiles: Object.fromEntries(
    Object.entries(keys).map(([name, key]) => [`mock:${name}`, { type: "api_key", provider: "mock", key }]),
  ),
});
const SHARED = "agents/auth-profiles.json";
const WITH_FALLBACK = merge(
  withModels("spare"),
  defaults({ model: { primary: "mock/scripted", fallbacks: ["mock/spare"] } }),
);

/** A gateway whose pauses before a retry pass at once. */
async function impatient(options) {
  const run = await gateway(options);
  run.host.bus.subscribe(({ event }) => {
    if (event?.payload.statusMessage?.includes("retry")) run.clock.skip(4000);
  });
  return run;
}

describe("with nothing else to try", () => {
  it.each([
    [{ status: 429 }, 5],
    [{ status: 503 }, 5],
    [{ text: "Half", cut: true }, 5],
    [{ status: 400 }, 1],
    [{ status: 401 }, 1],
    [{ status: 429, headers: { "retry-after": "301" } }, 1],
  ])("%j is tried %i times, the person is told, and the next message is answered", async (plan, calls) => {
    const { client, model } = await impatient({ script: ({ last }) => (last === "first" ? plan : say("Hello.")) });
    const end = await client.finish(MAIN, "first");
    expect(end).toMatchObject({ status: "failed", text: expect.stringContaining(`${plan.status ?? "mock/scripted"}`) });
    expect(model.calls).toHaveLength(calls);
    expect(await client.ask(MAIN, "second")).toBe("Hello.");
    expect(model.calls.at(-1).said).toBe("");
  });

  it.each([429, 503])(
    "a %i is not retried before its Retry-After, even after a restart, and holds no slot",
    async (status) => {
      const plans = [{ status, headers: { "retry-after": "120" } }, say("FOUND")];
      const run = await gateway({
        config: merge(withModels("other"), subagents({ maxConcurrent: 1 })),
        script: steps({
          m: [batch("@@a", { task: "@@b", model: "mock/other" }), say("Done.")],
          a: () => plans.shift(),
          b: say("ok"),
        }),
      });
      const sent = await run.client.send(MAIN, "@@m");
      await run.client.event("subagent.completed");
      run.clock.skip(80_000);
      const { client, clock } = await run.restart();
      expect(await client.ask(MAIN, "/subagents")).toContain("waiting to retry");
      expect(plans).toHaveLength(1);
      clock.skip(40_000);
      expect((await client.ended(sent)).text).toBe("Done.");
    },
  );

  it("a silent stream is retried, and queued messages go on", async () => {
    const silent = [
      {
        chunks: (async function* () {
          yield "";
          await new Promise(() => {});
        })(),
      },
    ];
    const { client } = await impatient({
      config: defaults({ modelIdleSeconds: 0.3 }),
      script: ({ last }) => silent.shift() ?? say(`Re: ${last}`),
    });
    await client.send(MAIN, "one");
    await client.finish(MAIN, "two");
    expect(shown(client, MAIN)).toEqual(["Re: one", "Re: two"]);
  });

  it("a cut stream runs no tool and stores nothing, and the retry replaces its text", async () => {
    const tool = quickTool("launch", { kind: "effect" });
    const plans = [{ text: "First try", ...use("launch"), cut: true }, say("Second try.")];
    const { client } = await impatient({ tools: [tool], script: () => plans.shift() });
    expect(await client.ask(MAIN, "go")).toBe("Second try.");
    const deltas = client.events("chat").filter(({ state }) => state === "delta");
    expect(deltas[0].deltaText).toMatch(/^First/);
    expect(deltas.reduce((text, { deltaText, replace }) => (replace ? deltaText : text + deltaText), "")).toBe(
      "Second try.",
    );
    expect(tool.calls).toEqual([]);
    expect(await client.history(MAIN)).toHaveLength(2);
  });

  it("a rejected signature is retried once without the reasoning, and the session carries on", async () => {
    const { client, model } = await gateway({
      script: ({ raw, step }) => {
        if (raw.includes("OLD THOUGHT")) return { status: 400, error: "Invalid `signature` in `thinking` block" };
        return say("ok", step === 0 && { deltas: [{ reasoning_content: "OLD THOUGHT" }] });
      },
    });
    for (const message of ["one", "two", "three"]) expect(await client.ask(MAIN, message)).toBe("ok");
    expect(model.calls).toHaveLength(4);
  });
});

describe("profiles", () => {
  it.each([
    [401, 300_000],
    [402, 300_000],
    [403, 300_000],
    [429, 60_000],
  ])("move on at a %i, and the one that failed rests for %i ms", async (status, restMs) => {
    const { client, model, clock } = await gateway({
      files: { [SHARED]: profiles({ a: "key-a", b: "key-b" }) },
      script: ({ key }) => (key === "key-a" ? { status } : say("ok")),
    });
    for (const ms of [0, restMs / 2, restMs / 2]) {
      clock.skip(ms);
      expect(await client.ask(MAIN, "hello")).toBe("ok");
    }
    expect(model.calls.map(({ key }) => key)).toEqual(["key-a", "key-b", "key-b", "key-a", "key-b"]);
  });

  it("follow the agent in the key, and one that rests leaves its namesake alone", async () => {
    const { client, model } = await gateway({
      config: agents({ main: { default: true, subagents: { allowAgents: ["*"] } }, b: {}, c: {} }),
      files: {
        [SHARED]: profiles({ default: "shared" }),
        "agents/main/auth-profiles.json": profiles({ default: "of-main" }),
        "agents/b/auth-profiles.json": profiles({ default: "of-b" }),
      },
      script: ({ key, who, step }) => {
        if (key === "of-main") return { status: 401 };
        return who === "m" && step < 2 ? delegate("@@a", { agentId: "bc"[step] }) : say("ok");
      },
    });
    await client.finish(MAIN, "@@m");
    await client.finish("agent:b:main", "hello");
    expect(model.calls.map(({ key }) => key)).toEqual([
      "of-main",
      "config-key",
      "of-b",
      "config-key",
      "shared",
      "config-key",
      "of-b",
    ]);
  });

  it.each([
    [429, ["key-a", "key-b", "config-key"]],
    [401, ["key-a", "key-b", "config-key"]],
    [500, ["key-a"]],
    [400, ["key-a"]],
  ])("give way to the fallback model after a %i", async (status, tried) => {
    const { client, model } = await gateway({
      config: WITH_FALLBACK,
      files: { [SHARED]: profiles({ a: "key-a", b: "key-b" }) },
      script: (call) => (call.model === "spare" ? say("From the spare.") : { status }),
    });
    expect(await client.ask(MAIN, "hello")).toBe("From the spare.");
    expect(model.calls.slice(0, -1).map(({ key }) => key)).toEqual(tried);
  });
});

it("honours a model's Retry-After while its fallback fails too", async () => {
  const { client, model } = await impatient({
    config: WITH_FALLBACK,
    script: (call) => (call.model === "spare" ? { status: 500 } : { status: 503, headers: { "retry-after": "120" } }),
  });
  await client.finish(MAIN, "hello");
  expect(model.calls.map((call) => call.model)).toEqual(["scripted", ...Array(5).fill("spare")]);
});
