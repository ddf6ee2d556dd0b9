import { describe, expect, it } from "vitest";
import { gateway, hang, latch, MAIN, say, steps, subagents, use } from "../support/gateway.ts";
import { after, batch, called, crash, delegate, resultIn, slowTool, spawnAll, times, together, wait } from "./scene.ts";

describe.each([
  ["a crash", crash],
  ["a shutdown", (run) => run.stop()],
])("after %s", (_, end) => {
  it("a read in flight runs again, an effect does not, and the calls after it go on", async () => {
    const [look, change] = [slowTool("look"), slowTool("change", { kind: "effect" })];
    const run = await gateway({
      tools: [look, change],
      script: steps({
        m: [batch("@@a", "@@b"), say("Done.")],
        a: [use("look"), say("ok")],
        b: [together(use("change", { n: 1 }), use("change", { n: 2 })), say("ok")],
      }),
    });
    const sent = await run.client.send(MAIN, "@@m");
    await Promise.all([look.started(), change.started()]);
    await end(run);
    look.release();
    change.release();
    const { client, model } = await run.start();
    expect((await client.request("agent.wait", sent)).result.payloads).toEqual([{ text: "Done." }]);
    expect(model.of("a")[1].results).toEqual(["look done"]);
    expect(look.calls).toHaveLength(2);
    expect(model.of("b")[1].results).toEqual([
      expect.stringMatching(/interrupted.*may or may not have happened/),
      "change done",
    ]);
    expect(change.calls.map(({ args }) => args.n)).toEqual([1, 2]);
  });

  it("a batch goes on from its middle, with no child and no report twice", async () => {
    const go = latch();
    const run = await gateway({
      config: subagents({ maxChildrenPerAgent: 1 }),
      script: steps({
        m: [batch("@@a", "@@b", "@@c"), say("Done.")],
        a: say("A"),
        b: after(go, say("B")),
        c: say("C"),
      }),
    });
    const sent = await run.client.send(MAIN, "@@m");
    await called(run.model, "b");
    await end(run);
    const { client, model } = await run.start();
    go.open();
    await client.ended(sent);
    expect(model.calls.map(({ who }) => who).join("")).toBe("mabbcm");
    expect(resultIn(model.calls.at(-1)).results.map(({ text }) => text)).toEqual(["A", "B", "C"]);
    expect(await client.subagents()).toHaveLength(3);
  });

  it("a reset closes the child that was cut off, and leaves nothing of its task in the prompt", async () => {
    const run = await gateway({ script: steps({ m: [delegate("@@a OLD_TASK")], a: hang, fresh: [say("Hello.")] }) });
    await run.client.send(MAIN, "@@m");
    await called(run.model, "a");
    const [{ key }] = await run.client.subagents();
    await end(run);
    const { client, model } = await run.start();
    await client.ask(MAIN, "/reset");
    expect(await client.ask(MAIN, "@@fresh")).toBe("Hello.");
    expect(model.of("fresh")[0].raw).not.toContain("OLD_TASK");
    expect(JSON.stringify(await client.request("sessions.describe", { key }))).toContain('"status":"cancelled"');
  });

  it("queued messages are answered in order, and one sent again starts nothing", async () => {
    const go = latch();
    const run = await gateway({ script: ({ last }) => go.then(() => say(`Re: ${last}`)) });
    for (const text of ["one", "two"]) await run.client.send(MAIN, text, text);
    await end(run);
    const { client } = await run.start();
    const again = await client.send(MAIN, "two", "two");
    go.open();
    await client.ended(again);
    expect((await client.history(MAIN)).map(({ content }) => content[0].text)).toEqual([
      "one",
      "Re: one",
      "two",
      "Re: two",
    ]);
  });
});

describe("a child that is cut off in its slot", () => {
  async function started(plans) {
    const go = latch();
    const run = await gateway({ script: steps({ m: [delegate("@@a"), after(go, say("Done."))], a: plans }) });
    const sent = await run.client.send(MAIN, "@@m");
    const report = async () => {
      const call = await called(run.model, "m", 2);
      go.open();
      await run.client.ended(sent);
      return resultIn(call);
    };
    return Object.assign(run, { report });
  }

  it("three times without progress fails, and reports so", async () => {
    const run = await started(hang);
    for (const nth of [1, 2, 3]) {
      await called(run.model, "a", nth);
      await crash(run);
      await run.start();
    }
    expect(await run.report()).toMatchObject({ status: "failed", statusMessage: expect.stringContaining("3 times") });
    expect(run.model.of("a")).toHaveLength(3);
  });

  it.each([
    ["with progress in between", crash, [hang, hang, use("ls"), hang, say("ok")]],
    ["by clean shutdowns", (run) => run.stop(), [hang, hang, hang, say("ok")]],
  ])("three times %s goes on", async (_, end, plans) => {
    const run = await started(() => plans[run.model.of("a").length - 1]);
    for (const [index, plan] of plans.entries()) {
      await called(run.model, "a", index + 1);
      if (plan === hang) await end(run).then(run.start);
    }
    expect(await run.report()).toMatchObject({ status: "completed" });
  });

  it.each([
    [119, { status: "completed" }],
    [121, { status: "failed", statusMessage: expect.stringContaining("120 minutes") }],
  ])("%i minutes before the restart ends as %j", async (minutes, expected) => {
    const plans = [hang, say("ok")];
    const run = await started(() => plans.shift());
    await called(run.model, "a");
    await crash(run);
    run.clock.skip(minutes * 60_000);
    await run.start();
    expect(await run.report()).toMatchObject(expected);
  });
});

it("does not let a restart give back the time that a child has used", async () => {
  const run = await gateway({
    script: steps({ m: [delegate("@@a", { runTimeoutSeconds: 100 }), say("Done.")], a: hang }),
  });
  await run.client.send(MAIN, "@@m");
  await called(run.model, "a");
  run.clock.skip(60_000);
  const { client, model, clock } = await run.restart();
  await called(model, "a", 2);
  clock.skip(40_000);
  expect((await client.event("subagent.completed")).statusMessage).toContain("timed out");
});

it("exits cleanly on SIGTERM in the middle of a tree, and the next process finishes it", async () => {
  const go = latch();
  const run = await gateway({
    separate: true,
    script: steps({ m: [together(spawnAll("a", "a"), wait()), say("Done.")], a: after(go, say("FOUND")) }),
  });
  const sent = await run.client.send(MAIN, "@@m");
  await called(run.model, "a", 2);
  expect((await run.process.kill("SIGTERM")).status).toBe(0);
  await run.client.event("shutdown");
  const { client, model } = await run.start();
  go.open();
  await client.ended(sent);
  expect(times(model.of("m").at(-1).heard, "FOUND")).toBe(2);
  expect(await client.subagents()).toHaveLength(2);
});
