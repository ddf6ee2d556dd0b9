import { expect, it } from "vitest";
import { gateway, MAIN, merge, say, subagents } from "../support/gateway.ts";
import { agents } from "./scene.ts";

/** The model makes the call that it is sent as JSON, and answers with the result. */
async function obedient(config) {
  const run = await gateway({
    config,
    script: ({ body, last }) => (body.messages.at(-1).role === "tool" ? say(last) : { calls: [JSON.parse(last)] }),
  });
  const call = (name, args, key = MAIN) => run.client.ask(key, JSON.stringify({ name, args }));
  return Object.assign(run, {
    call,
    search: async (query, key) => JSON.parse(await call("memory_search", { query }, key)).notes.map(({ text }) => text),
    inChild: async (name, args, wish) =>
      JSON.parse(await call("delegate", { task: JSON.stringify({ name, args }), ...wish })).text,
  });
}

it("keeps notes through a reset and a restart, for one conversation, until it is deleted", async () => {
  const run = await obedient();
  const notes = ["Likes green tea.", "Le café est fermé le lundi.", "喜欢绿茶"];
  for (const text of notes) await run.call("memory_save", { text });
  await run.client.ask(MAIN, "/reset");
  await run.restart();
  expect(await run.search("TEA?")).toEqual([notes[0]]);
  expect(await run.search("Café")).toEqual([notes[1]]);
  expect(await run.search("绿茶")).toEqual([notes[2]]);
  expect(await run.search("")).toEqual(notes.toReversed());
  expect(await run.search("", "agent:main:other")).toEqual([]);
  await run.client.request("sessions.delete", { key: MAIN });
  expect(await run.search("")).toEqual([]);
});

it("replaces a note, but not one of another conversation", async () => {
  const { call, search } = await obedient();
  const { saved } = JSON.parse(await call("memory_save", { text: "Likes tea." }));
  expect(await call("memory_save", { text: "Gone.", replaces: saved }, "agent:main:other")).toMatch(/no note/);
  await call("memory_save", { text: "Likes coffee.", replaces: saved });
  expect(await search("likes")).toEqual(["Likes coffee."]);
});

it("lets a sub-agent search its own agent's notes, and save only if its role names the tool", async () => {
  const { call, search, inChild } = await obedient(
    merge(
      subagents({ allowAgents: ["b"], roles: { scribe: { allowTools: ["memory_save"] }, any: { allowTools: ["*"] } } }),
      agents({ main: { default: true }, b: {} }),
    ),
  );
  await call("memory_save", { text: "Likes tea." });
  expect(await inChild("memory_search", { query: "tea" })).toContain("Likes tea.");
  expect(await inChild("memory_search", { query: "tea" }, { agentId: "b" })).not.toContain("Likes tea.");
  for (const wish of [{}, { role: "any" }, { tools: ["memory_save"] }])
    expect(await inChild("memory_save", { text: "Refused." }, wish)).toMatch(/^Refused/);
  await inChild("memory_save", { text: "Saved." }, { role: "scribe" });
  expect(await search("")).toEqual(["Saved.", "Likes tea."]);
});
