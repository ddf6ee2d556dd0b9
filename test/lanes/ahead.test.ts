import { DatabaseSync } from "@photostructure/sqlite";
import { expect, it, onTestFinished } from "vitest";
import { onEvent } from "../../src/runs/bus.ts";
import { databaseFile } from "../../src/store/sqlite/open.ts";
import { gateway, MAIN, say, steps, subagents, use } from "../support/gateway.ts";

/** Sends a message, and gives its run's state on disk just after the commit that queued it. */
async function stateWhenQueued({ host, client }) {
  const db = new DatabaseSync(databaseFile(host.settings.current().stateDir), { readOnly: true });
  onTestFinished(() => db.close());
  let state;
  const stop = onEvent(host.bus, ({ event, payload }) => {
    if (event === "session.status" && payload.state === "queued")
      state = JSON.parse(db.prepare("SELECT record FROM runs WHERE id = ?").get(payload.runId).record).state;
  });
  await client.ask(MAIN, "hello");
  stop();
  return state;
}

it("claims a run in the commit that wakes it, unless a crash there could come back for ever", async () => {
  const run = await gateway({ script: () => say("hello") });
  expect(await stateWhenQueued(run), "a new conversation").toBe("queued");
  expect(await stateWhenQueued(run), "one that has moved since the start").toBe("running");
  await run.restart();
  expect(await stateWhenQueued(run), "one that is inherited").toBe("queued");
  expect(await stateWhenQueued(run)).toBe("running");
});

it("gives a slot to the next run in the commit that ends the last", async () => {
  const { host, client } = await gateway({
    config: subagents({ maxConcurrent: 1 }),
    script: steps({
      m: [use("delegate_many", { tasks: [{ task: "@@a" }, { task: "@@b" }] }), say("Done.")],
      a: [say("A.")],
      b: [say("B.")],
    }),
  });
  const db = new DatabaseSync(databaseFile(host.settings.current().stateDir), { readOnly: true });
  onTestFinished(() => db.close());
  const atWork = [];
  onEvent(host.bus, ({ event }) => {
    const query = "SELECT count(*) AS n FROM runs WHERE parent IS NOT NULL AND held = 1";
    if (event === "subagent.completed") atWork.push(db.prepare(query).get().n);
  });
  await client.finish(MAIN, "@@m");
  expect(atWork).toEqual([1, 0]);
});
