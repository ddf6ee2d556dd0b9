import { describe, expect, it } from "vitest";
import { connected } from "../channels/connected.ts";
import { GUILD, startDiscord } from "../channels/networks/discord.ts";
import { startTelegram } from "../channels/networks/telegram.ts";
import { crash, delegate, quickTool, toolResults } from "../e2e/scene.ts";
import { connect } from "../support/client.ts";
import { gateway, MAIN, merge, say, steps, use, useAll } from "../support/gateway.ts";
import { adding, DAILY, DAY, ends, firingsOf, HOUR, listed, relaying, withTool } from "./scene.ts";

const withRelay = (onFiring?) => gateway({ script: relaying(onFiring), config: withTool });
const inChat = (options = {}) =>
  connected(startTelegram, { script: relaying(), ...options, config: merge(withTool, options.config) });

describe("the schedule tool", () => {
  it.each([
    ["by default", {}],
    ["where sessions_spawn is denied", merge(withTool, { tools: { deny: ["sessions_spawn"] } })],
    ["by an allow list from before it", merge(withTool, { tools: { allow: ["read", "sch*"] } })],
  ])("is not offered %s", async (_, config) => {
    const { client, model } = await gateway({ script: () => say("ok"), config });
    await client.ask(MAIN, "hi");
    expect(model.calls[0].tools).not.toContain("schedule");
  });

  it("is offered to a conversation, and not to its sub-agents", async () => {
    const script = steps({ m: [delegate("@@a"), say("ok")], a: [say("ok")] });
    const { client, model } = await gateway({ script, config: withTool });
    await client.finish(MAIN, "@@m");
    expect(model.calls.map(({ tools }) => tools.includes("schedule"))).toEqual([true, false, true]);
  });

  it("sets a reminder that comes once, after a crash and a reset, in the chat where it was asked for", async () => {
    const chat = await inChat();
    const place = await chat.network.say("alice", adding({ inSeconds: 3600 }), { in: "thread", mention: true });
    await chat.post(/waiting/);
    await chat.client.request("sessions.reset", { key: (await listed(chat))[0].sessionKey });
    await crash(chat);
    chat.clock.skip(DAY);
    await chat.start();
    expect((await chat.post(/FIRED/)).place).toEqual(place);
    expect(await listed(chat)).toEqual([]);
    expect(firingsOf(chat.model).map(({ last }) => last.split("\n")[1])).toEqual(["tea"]);
  });

  it.each([
    [{ at: "2099-01-31T09:00", timeZone: "Asia/Tokyo" }, "2099-01-31T00:00Z"],
    [{ at: "2099-01-31 09:00:00", timeZone: "America/New_York", cron: "", inSeconds: 0 }, "2099-01-31T14:00Z"],
    [{ at: "2099-01-31T09:00:00.000+05:30", timeZone: "Asia/Tokyo" }, "2099-01-31T03:30Z"],
  ])("reads the time of %j", async (args, time) => {
    const run = await withRelay();
    await run.client.ask(MAIN, adding(args));
    expect(await listed(run)).toMatchObject([{ nextAt: Date.parse(time) }]);
  });

  it("says why it sets nothing", async () => {
    const run = await withRelay();
    for (const [args, why] of [
      [{}, "exactly one of"],
      [{ inSeconds: 5, cron: "@daily" }, "exactly one of"],
      [{ inSeconds: 5, message: " " }, "needs a message"],
      [{ inSeconds: -5 }, "inSeconds"],
      [{ at: "tomorrow" }, "not a date and time"],
      [{ at: "2099-02-30T09:00" }, "not a date and time"],
      [{ at: "2099-02-03T25:00" }, "not a date and time"],
      [{ at: "2020-01-01T09:00" }, "in the past"],
      [{ cron: "61 * * * *" }, "not a cron expression"],
      [{ cron: "*/30 * * * * *" }, "more often than once a minute"],
      [{ cron: "@daily", timeZone: "Paris" }, "not a known time zone"],
    ])
      expect(await run.client.ask(MAIN, adding(args))).toContain(why);
    expect(await listed(run)).toEqual([]);
  });

  it("stops at 100 in a conversation, which are listed in pages and go with it", async () => {
    const calls = Array(101).fill({ action: "add", message: "x".repeat(4000), inSeconds: 3600 });
    const plans = [useAll("schedule", calls), use("schedule", { action: "list" }), say("ok")];
    const run = await gateway({ script: ({ step }) => plans[step], config: withTool });
    await run.client.finish(MAIN, "go");
    const [refusal, list] = (await toolResults(run.client, MAIN)).slice(100).map(({ text }) => text);
    expect(refusal).toContain("100 schedules, which is the limit");
    expect(JSON.parse(list).schedules).toHaveLength(100);
    const { after } = await run.client.request("schedules.list", { limit: 60 });
    expect(await listed(run, { sessionKey: "main", after })).toHaveLength(40);
    await run.client.request("sessions.delete", { key: MAIN });
    expect(await listed(run)).toEqual([]);
  });

  it("lets a scheduled run remove its routine, but add none", async () => {
    const run = await withRelay(({ last }) =>
      useAll("schedule", [JSON.parse(adding({ inSeconds: 60 })), { action: "remove", id: /s\.\w+/.exec(last)[0] }]),
    );
    await run.client.finish(MAIN, adding(DAILY));
    run.clock.skip(DAY);
    await ends(run, MAIN, 2);
    expect(run.model.calls.at(-1).results.at(-2)).toContain("cannot add schedules");
    expect(await listed(run)).toEqual([]);
  });

  it("keeps one conversation's schedules from another", async () => {
    const run = await withRelay();
    const { id } = JSON.parse(await run.client.ask(MAIN, adding({ inSeconds: 3600 })));
    const ask = (text) => run.client.ask("agent:main:other", text);
    expect(await ask('{"action":"list"}')).toBe('{"schedules":[]}');
    expect(await ask("/schedules")).toBe("This conversation has no schedules.");
    for (const text of [JSON.stringify({ action: "remove", id }), `/schedules remove ${id}`])
      expect(await ask(text)).toContain("There is no schedule");
    expect((await run.client.request("schedules.remove", { id })).schedule.id).toBe(id);
    expect(await listed(run)).toEqual([]);
  });

  it("lets nobody else in a group remove what one person set", async () => {
    const chat = await inChat();
    const ask = (person, text) => chat.ask(person, text, { in: "group", mention: true });
    const [id] = /s\.\w+/.exec(await ask("alice", adding({ inSeconds: 3600 })));
    expect(await ask("bob", "/schedules")).toContain(`${id} · once · next `);
    for (const text of [JSON.stringify({ action: "remove", id }), `/schedules remove ${id}`])
      expect(await ask("bob", text)).toContain("Only whoever set");
    expect(await ask("alice", `/schedules remove ${id}`)).toContain("Removed");
  });

  it("shows a member only their own, lets a viewer change none, and fires none for a person who was removed", async () => {
    const people = { ben: { role: "member" }, cy: { role: "member" }, vi: { role: "viewer" } };
    const run = await gateway({ script: relaying(), config: merge(withTool, { people }) });
    const as = async (person) => ({
      client: await connect(run.url, (await run.client.request("tokens.create", { person })).token),
    });
    const [ben, cy, vi] = [await as("ben"), await as("cy"), await as("vi")];
    await ben.client.finish("main", adding({ inSeconds: 3600 }));
    const [{ id, sessionKey }] = await listed(ben, { sessionKey: "main" });
    for (const who of [ben, vi]) expect(await listed(who)).toMatchObject([{ id, owner: "ben" }]);
    expect([await listed(cy), await listed(cy, { sessionKey })]).toEqual([[], []]);
    await expect(cy.client.request("schedules.remove", { id })).rejects.toMatchObject({ code: "NOT_FOUND" });
    await expect(vi.client.request("schedules.remove", { id })).rejects.toMatchObject({ code: "FORBIDDEN" });

    await run.configure({ people: { ben: undefined } });
    run.clock.skip(HOUR);
    expect((await ends(run, sessionKey, 2))[1].text).toContain("ben is no longer one of");
    expect(firingsOf(run.model)).toEqual([]);
  });

  it("fires for somebody whom a Discord server's entry lets in", async () => {
    const channel = { groups: { [`guild:${GUILD}`]: {} } };
    const chat = await connected(startDiscord, { script: relaying(), config: withTool, channel });
    await chat.ask("bob", adding({ inSeconds: 3600 }), { in: "group", mention: true });
    chat.clock.skip(HOUR);
    expect((await chat.post(/FIRED|did not run/)).text).toBe("FIRED");
  });

  it("runs with the rights that whoever asked has by then", async () => {
    const chat = await inChat({ tools: [quickTool("peek")] });
    await chat.ask("alice", adding({ inSeconds: 3600 }));
    await chat.ask("alice", adding({ inSeconds: 7200, message: "cake" }));
    await chat.configure({
      tools: { toolsBySender: { [`id:${chat.network.senderId("alice")}`]: { deny: ["peek"] } } },
    });
    chat.clock.skip(HOUR);
    await chat.post(/FIRED/);
    expect([chat.model.calls[0], ...firingsOf(chat.model)].map(({ tools }) => tools.includes("peek"))).toEqual([
      true,
      false,
    ]);

    await chat.configure({ channels: { telegram: { allowFrom: [] } } });
    chat.clock.skip(HOUR);
    expect((await chat.post(/did not run/)).text).toMatch(/cake.*may no longer write here/);
    expect(firingsOf(chat.model)).toHaveLength(1);
  });
});
