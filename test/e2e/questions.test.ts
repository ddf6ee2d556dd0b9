import { expect, it } from "vitest";
import { gateway, latch, MAIN, say, steps, subagents, use } from "../support/gateway.ts";
import {
  after,
  announced,
  batch,
  called,
  delegate,
  resultIn,
  shown,
  spawnAll,
  steer,
  together,
  wait,
  waiting,
} from "./scene.ts";

const ASK = use("report", { message: "Red or blue?", question: true });
const echo = ({ last }) => say(`Heard: ${last}`);

it("wakes an idle parent with progress, and the child goes on", async () => {
  const [first, second] = [latch(), latch()];
  const { client, model } = await gateway({
    script: steps({
      m: [spawnAll("a"), say("Started."), say("Half way."), say("Done.")],
      a: [after(first, use("report", { message: "50%" })), after(second, say("ok"))],
    }),
  });
  const sent = await client.send(MAIN, "@@m");
  await client.reply(MAIN, /Started/);
  first.open();
  await client.reply(MAIN, /Half way/);
  second.open();
  await client.ended(sent);
  expect(announced(model.of("m")[2])).toMatchObject([{ label: "a", status: "working", progress: "50%" }]);
  expect(shown(client, MAIN)).toEqual(["Started.", "Half way.", "Done."]);
});

it("ends the parent's wait with a question, and keeps the child, through a restart, until it is answered", async () => {
  const go = latch();
  const run = await gateway({
    script: steps({
      m: [delegate("@@a", { title: "a" }), after(go, together(steer("a", "Blue."), wait())), say("Done.")],
      a: [ASK, echo],
    }),
  });
  const sent = await run.client.send(MAIN, "@@m");
  expect(resultIn(await called(run.model, "m", 2)).questions).toMatchObject([{ question: "Red or blue?" }]);
  run.clock.skip(1_000_000);
  const { client, model } = await run.restart();
  expect(await client.subagents()).toMatchObject([{ status: "input_required" }]);
  go.open();
  await client.ended(sent);
  expect(resultIn(model.of("m").at(-1)).results).toMatchObject([{ text: expect.stringMatching(/parent.*Blue\./s) }]);
});

it.each([
  ["ends its turn", say("No idea.")],
  ["waits again", wait()],
])("lets the child go on when its parent %s without an answer", async (_, plan) => {
  const { client, model } = await gateway({
    script: steps({
      m: [delegate("@@o"), say("Done.")],
      o: [delegate("@@a"), plan, say("ok")],
      a: [ASK, echo],
    }),
  });
  await client.finish(MAIN, "@@m");
  expect(model.of("o")[2].last).toMatch(/Heard: .*declined/);
});

it("lets the child go on when the conversation ends its turn or fails without an answer", async () => {
  for (const plan of [say("No idea."), { status: 400 }]) {
    const { client, model } = await gateway({
      script: steps({
        m: ({ step, last }) => (step === 0 ? delegate("@@a") : /Heard/.test(last) ? say("Done.") : plan),
        a: [ASK, echo],
      }),
    });
    expect((await client.finish(MAIN, "@@m")).text).toBe("Done.");
    expect(model.of("a")[1].last).toContain("declined");
  }
});

it("loses no report of a batch that a question cuts short", async () => {
  const { client, model } = await gateway({
    config: subagents({ maxChildrenPerAgent: 1 }),
    script: steps({
      m: [batch("@@a", { task: "@@b", title: "b" }, "@@c"), together(steer("b", "Blue."), wait()), say("Done.")],
      a: say("FROM_a"),
      b: [ASK, say("FROM_b")],
      c: say("FROM_c"),
    }),
  });
  await client.finish(MAIN, "@@m");
  expect(model.of("m")[2].heard.match(/FROM_./g)).toEqual(["FROM_a", "FROM_b", "FROM_c"]);
});

it("does not take a steer that crossed a question for its answer", async () => {
  const [asking, answering] = [latch(), latch()];
  const { client, model } = await gateway({
    script: steps({
      m: [
        spawnAll("a"),
        () => called(model, "a").then(() => together(steer("a", "Also check the tests."), wait())),
        after(answering, together(steer("a", "Blue."), wait())),
        say("Done."),
      ],
      a: [after(asking, ASK), ({ heard }) => say(heard.includes("Blue.") ? "ANSWERED" : "GUESSED")],
    }),
  });
  const sent = await client.send(MAIN, "@@m");
  await waiting(client, MAIN);
  asking.open();
  await called(model, "m", 3);
  expect(await client.subagents()).toMatchObject([{ status: "input_required" }]);
  answering.open();
  await client.ended(sent);
  expect(model.of("a")[1].heard).toMatch(/Also check the tests/);
  expect(resultIn(model.of("m")[3]).results).toMatchObject([{ text: "ANSWERED" }]);
});
