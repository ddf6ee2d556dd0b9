// The built gateway is killed with SIGKILL. merge-property.test.ts tries every point of a merge.
import * as fs from "node:fs";
import { expect, it } from "vitest";
import { MAIN } from "../support/gateway.ts";
import { inRepository, isolated, killedAt, LINES, mergeOf, sh } from "./repository.ts";

const WHOLE = { "a.txt": "a\n", "b.txt": "b\n", "notes.txt": `${LINES}more\n` };

/** The locks of a gateway that was killed lapse after five seconds, which the test need not sit through. */
function ageLocks(folder) {
  for (const name of fs.readdirSync(folder, { recursive: true }))
    if (name.endsWith(".lock")) fs.utimesSync(`${folder}/${name}`, 0, 0);
}

it.each([
  ["as the worktree is made", "tree", ["notes.txt"]],
  ["between two files of a merge", "b.txt", [".ramify-merge.tmp", "a.txt", "notes.txt"]],
  ["before a merge is recorded", "merged.json", Object.keys(WHOLE)],
])("carries on to a whole merge when it is killed %s", async (_, name, atKill) => {
  const run = await inRepository(
    { m: [isolated("a"), mergeOf("a")], a: [sh("echo a > a.txt; echo b > b.txt; echo more >> notes.txt")] },
    { separate: true, nodeArgs: killedAt(name) },
  );
  const sent = await run.client.send(MAIN, "@@m");
  await run.process.exited();
  expect(Object.keys(run.workspace.files()).sort()).toEqual(atKill);

  ageLocks(run.home.path("state/worktrees"));
  await run.restart();
  await run.client.request("agent.wait", sent);
  expect(run.results("m")[1]).toMatch(/^Merged/);
  expect(run.workspace.files()).toEqual(WHOLE);
});

it("undoes half a merge at its next start, though no run is left to repeat it", async () => {
  const run = await inRepository(
    { m: [isolated("a"), mergeOf("a")], a: [sh("echo a > a.txt; echo b > b.txt")] },
    { separate: true, nodeArgs: killedAt("b.txt") },
  );
  await run.client.send(MAIN, "@@m");
  await run.process.exited();
  expect(run.workspace.has("a.txt")).toBe(true);

  for (const name of fs.readdirSync(run.home.path("state")))
    if (name !== "worktrees") fs.rmSync(run.home.path(`state/${name}`), { recursive: true });
  ageLocks(run.home.path("state/worktrees"));
  await run.restart();
  await expect.poll(run.workspace.files).toEqual({ "notes.txt": LINES });
});
