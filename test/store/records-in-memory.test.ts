import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, it, onTestFinished, vi } from "vitest";
import { databaseFile, openSqlite } from "../../src/store/sqlite/open.ts";
import { Requests } from "../../src/store/tables/requests.ts";

async function withRequest() {
  const dir = mkdtempSync(join(tmpdir(), "ramify-test-"));
  const store = await openSqlite(dir);
  onTestFinished(() => store.close().then(() => rmSync(dir, { recursive: true })));
  const statements = [];
  const step = (body) =>
    store.transact("root", async (sql, memory) => {
      const requests = new Requests((text, ...values) => statements.push(text) && sql(text, ...values), memory);
      const result = await body(requests);
      await requests.flush();
      return result;
    });
  const added = await step((requests) => requests.add({ id: "r", root: "root", modelCalls: 0 }));
  const count = async (requests) => {
    const request = await requests.get("r");
    requests.update(request, { modelCalls: request.modelCalls + 1 });
  };
  function onDisk() {
    const db = new DatabaseSync(databaseFile(dir), { readOnly: true });
    onTestFinished(() => db.close());
    return JSON.parse(db.prepare("SELECT record FROM requests").get().record);
  }
  return { store, step, statements, added, count, onDisk, found: () => step((requests) => requests.find("r")) };
}

it("writes a record once for all the steps of a commit, and before any of them is told", async () => {
  const { store, step, count, onDisk } = await withRequest();
  const written = () => store.transact(undefined, async (sql) => (await sql("SELECT total_changes() AS n"))[0].n);
  const before = await written();
  const listing = (requests) => count(requests).then(() => requests.openIn("root"));
  const told = await Promise.all([step(count).then(onDisk), step(count), step(listing)]);
  expect(told[0].modelCalls).toBe(3);
  expect(told[2]).toMatchObject([{ modelCalls: 3 }]);
  expect((await written()) - before).toBe(1);
});

it.each([
  ["before it has written, and runs no other again", () => {}, 2],
  ["after it has written", (requests) => requests.flush(), 3],
])("keeps the steps around one that fails %s", async (_, write, runs) => {
  const { step, count, onDisk } = await withRequest();
  const counting = vi.fn(count);
  const failing = (requests) =>
    count(requests)
      .then(() => write(requests))
      .then(() => Promise.reject(new Error("no")));
  const results = await Promise.allSettled([step(counting), step(failing), step(counting)]);
  expect(results.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  expect(onDisk().modelCalls).toBe(2);
  expect(counting).toHaveBeenCalledTimes(runs);
});

it("gives a later transaction its own copy of a record, without a query", async () => {
  const { step, statements, added, found } = await withRequest();
  await step(async (requests) => requests.update(await requests.get("r"), { modelCalls: 1 }));
  expect((await found()).modelCalls).toBe(1);
  expect(added.modelCalls).toBe(0);
  expect(statements.filter((text) => text.startsWith("SELECT"))).toEqual([]);
});

it.each([0, 1])("forgets what a failed body wrote, with %i before it in its commit", async (before) => {
  const { step, found } = await withRequest();
  if (before) void found();
  const failing = step(async (requests) => {
    requests.update(await requests.get("r"), { modelCalls: 1 });
    await requests.flush();
    throw new Error("no");
  });
  const next = found();
  await expect(failing).rejects.toThrow("no");
  expect((await next).modelCalls).toBe(0);
});

it.each([
  ["by itself", async (requests) => requests.remove(await requests.get("r"))],
  ["with its tree", (requests) => requests.removeFrom("root", 10)],
])("forgets a record that is removed %s", async (_, remove) => {
  const { step, found } = await withRequest();
  await step(remove);
  expect(await found()).toBeUndefined();
});
