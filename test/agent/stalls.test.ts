// Ways in which a tree could stand still for ever.
import { expect, it } from "vitest";
import { StoreError } from "../../src/store/store.ts";
import { gateway, hang, MAIN, say, steps, subagents, until, use } from "../support/gateway.ts";

const ask = use("report", { message: "Which one?", question: true });
const batch = use("delegate_many", { tasks: [{ task: "@@queued" }] });
const oneChild = subagents({ maxChildrenPerAgent: 1 });

it("declines the question of a child that keeps a batch's task from starting", async () => {
  const script = steps({
    top: [use("delegate", { task: "@@asker" }), batch, ({ heard }) => say(`Heard: ${/QUEUED_DONE/.exec(heard)}`)],
    asker: [ask, say("I chose.")],
    queued: [say("QUEUED_DONE")],
  });
  const { client } = await gateway({ script, config: oneChild });
  expect((await client.finish(MAIN, "@@top")).text).toBe("Heard: QUEUED_DONE");
});

it("shows such a question to a run that serves another message", async () => {
  const script = async (call) => {
    if (call.who === "queued") return say("Done.");
    if (call.who === "asker") {
      await until("the batch", () => client.events("session.status").some(({ state }) => state === "waiting"));
      return call.step === 0 ? ask : say("I chose.");
    }
    return [use("sessions_spawn", { task: "@@asker" }), say("Started."), batch][call.step] ?? say("Noted.");
  };
  const { client, model } = await gateway({ script, config: oneChild });
  await client.ask(MAIN, "@@top");
  await client.finish(MAIN, "And a batch.");
  expect(model.of("top")[3].last).toContain("Which one?");
  expect(model.of("queued")).toHaveLength(1);
});

it("times a child out even if the store fails at that moment", async () => {
  const script = steps({
    top: [use("delegate", { task: "@@slow", runTimeoutSeconds: 60 }), ({ last }) => say(last)],
    slow: [hang],
  });
  const { client, model, host, clock, log } = await gateway({ script });
  const receipt = await client.send(MAIN, "@@top");
  await until("the child's call", () => model.of("slow").length > 0);
  const { store } = host;
  host.store = { ...store, transact: () => Promise.reject(new StoreError("the disk is full")) };
  clock.skip(60_000);
  await until("the failure", () => log().includes("Cannot time out"));
  host.store = store;
  clock.skip(1000);
  expect((await client.ended(receipt)).text).toContain("timed out after 60 s");
});

it("ends a wait for another message's queued task when that message is stopped", async () => {
  const script = steps({
    top: [
      use("delegate_many", { tasks: [{ task: "@@first" }, { task: "@@queued" }] }),
      use("subagents", { action: "wait", timeoutSeconds: 86_400 }),
      say("Nothing came."),
    ],
    first: [hang],
  });
  const { client } = await gateway({ script, config: oneChild });
  const waiting = (receipt) =>
    client.event("session.status", ({ runId, state }) => runId === receipt.runId && state === "waiting");
  const first = await client.send(MAIN, "@@top");
  await waiting(first);
  const second = await client.send(MAIN, "Wait for them.");
  await waiting(second);
  await client.request("chat.abort", { runId: first.runId });
  expect((await client.ended(second)).text).toBe("Nothing came.");
});
