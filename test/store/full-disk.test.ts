import { expect, it } from "vitest";
import { after, delegate, resultIn, shown, slowTool } from "../e2e/scene.ts";
import { gateway, latch, MAIN, say, steps, textOf, until, use } from "../support/gateway.ts";

/** More than the pages that are left can hold. Small writes still succeed, as they do on a disk that is nearly full. */
const BIG = "x".repeat(45_000);

/** SQLite gives a real SQLITE_FULL once the database would grow past this. */
const limitPages = ({ store }, pages) => store.transact(undefined, (sql) => sql(`PRAGMA max_page_count = ${pages}`));
const fill = (host) => limitPages(host, 1);
const makeRoom = (host) => limitPages(host, 1e9);

/** Lets the gateway run into the full disk, and try again, several times. */
async function failFor(attempts, { log, clock }) {
  for (let seen = 0; attempts-- > 0; clock.skip(1000)) {
    await until("the log to name the cause", () => log().includes("disk is full", seen));
    seen = log().length;
  }
}

it("acknowledges no message that it cannot store, and takes the same one once there is room", async () => {
  const { client, host } = await gateway({ script: () => say("ok") });
  await client.finish(MAIN, "first");
  await fill(host);
  await expect(client.send(MAIN, BIG, "key")).rejects.toMatchObject({
    code: "UNAVAILABLE",
    message: expect.stringContaining("disk is full"),
  });
  expect(await client.history(MAIN)).toHaveLength(2);
  await makeRoom(host);
  await client.ended(await client.send(MAIN, BIG, "key"));
  expect((await client.history(MAIN)).map(textOf)).toEqual(["first", "ok", BIG, "ok"]);
});

it("shows no answer that it cannot store, and neither loses it nor pays for it again", async () => {
  const go = latch();
  const run = await gateway({ script: after(go, say(BIG)) });
  const { client, model, host, clock } = run;
  const sent = await client.send(MAIN, "hello");
  await until("the call", () => model.calls[0]);
  await fill(host);
  go.open();
  await failFor(5, run);
  expect(shown(client, MAIN)).toEqual([]);
  await makeRoom(host);
  clock.skip(1000);
  expect(await client.ended(sent)).toMatchObject({ status: "completed", text: BIG });
  expect(model.calls).toHaveLength(1);
});

it("keeps the result of a child's effect, and the tree goes on once there is room", async () => {
  const slow = slowTool("change", { kind: "effect" });
  const run = await gateway({
    tools: [{ ...slow, run: (...args) => slow.run(...args).then(() => ({ text: BIG })) }],
    script: steps({ m: [delegate("@@a"), say("Done.")], a: [use("change"), say("Changed.")] }),
  });
  const { client, model, host, clock } = run;
  const sent = await client.send(MAIN, "@@m");
  await slow.started();
  await fill(host);
  slow.release();
  await failFor(1, run);
  clock.skip(3_600_000);
  await failFor(2, run);
  await makeRoom(host);
  clock.skip(1000);
  await client.ended(sent);
  expect(resultIn(model.of("m")[1])).toMatchObject({ status: "completed", text: "Changed." });
  expect(model.of("a")[1].results).toEqual([BIG]);
  expect(slow.calls).toHaveLength(1);
});

it("shuts down while the disk is full, and finishes at the next start", async () => {
  const go = latch();
  const run = await gateway({ script: after(go, say(BIG)) });
  const sent = await run.client.send(MAIN, "hello");
  await until("the call", () => run.model.calls[0]);
  await fill(run.host);
  go.open();
  await failFor(1, run);
  const { client } = await run.restart();
  expect((await client.request("agent.wait", sent)).result.payloads).toEqual([{ text: BIG }]);
});
