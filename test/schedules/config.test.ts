import { describe, expect, it } from "vitest";
import { connected } from "../channels/connected.ts";
import { startTelegram } from "../channels/networks/telegram.ts";
import { after, crash, quickTool } from "../e2e/scene.ts";
import { connect } from "../support/client.ts";
import { defaults, gateway, latch, MAIN, merge, say, until } from "../support/gateway.ts";
import { ramify } from "../support/process.ts";
import { DAILY, DAY, ends, firingsOf, HOUR, isFiring, listed } from "./scene.ts";

const KEY = "agent:main:schedule:nightly";
const nightly = (more?) => ({ schedules: { nightly: { ...DAILY, message: "Check the logs.", ...more } } });
const stored = (run, count = 1) => expect.poll(() => listed(run)).toHaveLength(count);

async function scheduled(script, config = nightly(), options = {}) {
  const run = await gateway({ script, config, ...options });
  await stored(run);
  return run;
}

/** Lets a day pass, and waits for the `nth` request of the schedule's conversation to end. */
async function nextDay(run, nth) {
  run.clock.skip(DAY);
  return (await ends(run, KEY, nth))[nth - 1];
}

describe("a schedule in the config", () => {
  it("fires at its time in a conversation of its own, where its text is no command", async () => {
    const run = await scheduled(() => say("All quiet."), nightly({ message: "/reset" }));
    const [{ nextAt, ...row }] = await listed(run);
    expect(row).toMatchObject({
      id: "nightly",
      sessionKey: KEY,
      source: "config",
      owner: "operator",
      state: "waiting",
    });
    expect((await nextDay(run, 1)).text).toBe("All quiet.");
    expect(run.model.calls.map(({ last }) => last)).toEqual([expect.stringContaining(new Date(nextAt).toISOString())]);
    expect(run.model.calls[0].last).toMatch(/\n\/reset$/);
    expect((await listed(run))[0].nextAt).toBe(nextAt + DAY);
  });

  it("makes one late run of all that it missed while the gateway was down", async () => {
    const run = await scheduled(() => say("ok"));
    const [{ nextAt }] = await listed(run);
    await crash(run);
    run.clock.skip(5 * DAY);
    await run.start();
    await expect.poll(async () => (await listed(run))[0]).toMatchObject({ state: "waiting", nextAt: nextAt + 5 * DAY });
    expect(firingsOf(run.model)).toHaveLength(1);
  });

  it("goes on with a firing that a crash cut off, and stores its message once", async () => {
    const restarted = latch();
    const run = await scheduled(after(restarted, say("ok")));
    run.clock.skip(DAY);
    await until("the firing", () => run.model.calls.length);
    await crash(run);
    await run.start();
    restarted.open();
    await ends(run, KEY, 1);
    expect((await run.client.history(KEY)).map(({ role }) => role)).toEqual(["user", "assistant"]);
  });

  it("is skipped while its last firing is at work", async () => {
    const done = latch();
    const config = merge(nightly(), defaults({ modelIdleSeconds: 1_000_000 }));
    const run = await scheduled(after(done, say("ok")), config);
    const [{ nextAt }] = await listed(run);
    run.clock.skip(DAY);
    await until("the firing", () => run.model.calls.length);
    run.clock.skip(2 * DAY);
    expect((await listed(run))[0].state).toBe("working");
    done.open();
    await ends(run, KEY, 1);
    expect((await listed(run))[0]).toMatchObject({ state: "waiting", nextAt: nextAt + 3 * DAY });
    expect(run.model.calls).toHaveLength(1);
  });

  it("notices that the system's clock was set forward", async () => {
    const run = await scheduled(() => say("ok"));
    run.clock.step(DAY);
    run.clock.skip(60_000);
    await ends(run, KEY, 1);
    expect(run.model.calls).toHaveLength(1);
  });

  it("delivers to a chat, and posts nothing for NO_REPLY", async () => {
    const chat = await connected(startTelegram, {
      config: ({ group }) => nightly({ deliver: { channel: "telegram", to: group } }),
      script: ({ step }) => say(step === 0 ? "NO_REPLY" : "The disk is full."),
    });
    await stored(chat);
    expect(await nextDay(chat, 1)).toMatchObject({ status: "completed", text: "" });
    await nextDay(chat, 2);
    expect((await chat.post(/disk/)).place.id).toBe(chat.network.group);
    expect(chat.texts()).toEqual(["The disk is full."]);
  });

  it("is paused by five failures in a row, says so, and can be resumed", async () => {
    const outcomes = [false, true, false, false, false, false, false, true];
    const run = await scheduled(() => (outcomes.shift() ? say("ok") : { status: 400, error: "no such thing" }));
    for (let day = 1; day <= 6; day++) await nextDay(run, day);
    expect((await listed(run))[0]).toMatchObject({ state: "waiting", failures: { count: 4 } });
    const notice = (await nextDay(run, 8)).text;
    expect(notice).toMatch(/paused after 5 failures in a row.*no such thing.*ramify schedules resume nightly/s);
    expect(run.log()).toContain("The schedule nightly is paused");

    run.clock.skip(DAY);
    await run.restart();
    expect((await listed(run))[0].state).toBe("paused");
    await run.client.request("schedules.resume", { id: "nightly" });
    await expect(run.client.request("schedules.resume", { id: "nightly" })).rejects.toThrow("is not paused");
    expect((await nextDay(run, 1)).text).toBe("ok");
    expect(run.model.calls).toHaveLength(8);
  });

  it("follows edits, and keeps its due time unless its times change", async () => {
    const run = await gateway({ script: () => say("ok"), config: { agents: { entries: { main: {}, ops: {} } } } });
    const becomes = async (config, row) => {
      await run.configure(config);
      await expect.poll(() => listed(run)).toMatchObject(row ? [row] : []);
    };
    await becomes(nightly(), { message: "Check the logs." });
    const [{ nextAt }] = await listed(run);
    await becomes(nightly({ message: "Other." }), { message: "Other.", nextAt });
    await becomes(nightly({ timeZone: "Etc/GMT+1" }), { timeZone: "Etc/GMT+1" });
    expect(((await listed(run))[0].nextAt - nextAt + DAY) % DAY).toBe(HOUR);
    await becomes(nightly({ agentId: "ops" }), { sessionKey: "agent:ops:schedule:nightly" });
    await expect(run.client.request("schedules.remove", { id: "nightly" })).rejects.toThrow("comes from the config");
    await becomes(nightly({ enabled: false }), undefined);
  });

  it("does not fire late if it was taken out while the gateway was down", async () => {
    const run = await gateway();
    await run.configure(nightly());
    await stored(run);
    await run.stop();
    run.home.writeConfig();
    run.clock.skip(DAY);
    await stored(await run.start(), 0);
    expect(await run.client.history(KEY)).toEqual([]);
  });

  it("outlasts its conversation", async () => {
    const run = await scheduled(() => say("ok"));
    await nextDay(run, 1);
    await run.client.request("sessions.delete", { key: KEY });
    expect((await nextDay(run, 2)).text).toBe("ok");
  });

  it("runs as its person", async () => {
    const config = merge(nightly({ person: "ben" }), {
      people: { ben: { role: "member" } },
      tools: { toolsBySender: { "person:ben": { deny: ["peek"] } } },
    });
    const run = await scheduled(() => say("ok"), config, { tools: [quickTool("peek"), quickTool("look")] });
    await nextDay(run, 1);
    expect(run.model.calls[0].tools.filter((name) => /peek|look/.test(name))).toEqual(["look"]);
  });

  it("runs a workflow, which can stay silent", async () => {
    const files = {
      "agents/workflows/check.js": 'return (await agent("Look.")).text === "fine" ? "NO_REPLY" : "Trouble.";',
    };
    const findings = ["broken", "fine"];
    const run = await scheduled(() => say(findings.shift()), nightly({ message: undefined, workflow: "check" }), {
      files,
    });
    expect((await nextDay(run, 1)).text).toMatch(/^Trouble\./);
    expect(await nextDay(run, 2)).toMatchObject({ status: "completed", text: "" });
    expect(run.model.calls).toHaveLength(2);
  });

  it("fails at its person's spending cap, and tells them in their own chat of the pause", async () => {
    const chat = await connected(startTelegram, {
      config: ({ senderId }) =>
        merge(nightly({ person: "ben" }), {
          people: { ben: { role: "member", ids: [`telegram:${senderId("bob")}`], spend: { dayUsd: 0 } } },
        }),
    });
    await stored(chat);
    for (let day = 1; day <= 5; day++) expect((await nextDay(chat, day)).text).toMatch(/did not run.*spending cap/);
    expect((await chat.post(/is paused/)).place.id).toBe(chat.network.senderId("bob"));
    expect(chat.model.calls).toEqual([]);
  });

  it("takes its conversation from a person whose it no longer is", async () => {
    const config = merge(nightly({ person: "ben" }), { people: { ben: { role: "member" } } });
    const run = await scheduled(() => say("ok"), config);
    const ben = {
      client: await connect(run.url, (await run.client.request("tokens.create", { person: "ben" })).token),
    };
    await nextDay(run, 1);
    expect(await ben.client.history(KEY)).toHaveLength(2);
    await run.configure(nightly({ person: undefined }));
    await expect.poll(() => listed(run)).toMatchObject([{ owner: "operator" }]);
    await nextDay(run, 2);
    expect([await listed(ben), await ben.client.history(KEY)]).toEqual([[], []]);
  });

  it("is listed by the command line, which names what it cannot remove", async () => {
    const { home, url } = await scheduled(() => say("ok"));
    const cli = (...words) =>
      ramify(["schedules", ...words, "--config", home.configFile, "--url", url], { home: home.dir }).exited();
    expect((await cli()).stdout).toMatch(
      /^nightly · 0 \d+ \* \* \* · next \S+ \d\d:00:00 UTC · "Check the logs\." · in /,
    );
    expect(await cli("remove", "other")).toMatchObject({ status: 1, stderr: 'There is no schedule "other".\n' });
  });
});

describe("with many schedules", () => {
  const many = (count) => ({
    schedules: Object.fromEntries(Array.from({ length: count }, (_, n) => [`s${n}`, { ...DAILY, message: "x" }])),
  });

  /** The statements that a gateway runs in ten idle minutes, and the rows that they give. */
  async function idleWork(count) {
    const run = await gateway({ config: many(count) });
    const { store } = run.host;
    const all = () => store.transact(undefined, async (sql) => (await sql("SELECT count(*) AS n FROM schedules"))[0].n);
    await expect.poll(all, { timeout: 50_000 }).toBe(count);
    const work = [];
    const { transact } = store;
    let nap;
    const { after } = run.clock;
    run.clock.after = (ms, callback) => {
      if (new Error().stack.includes("keepSchedules")) nap?.open();
      return after(ms, callback);
    };
    const minute = () => {
      nap = latch();
      run.clock.skip(60_000);
      return nap;
    };
    await minute();
    store.transact = (lock, body) =>
      transact(lock, (sql) =>
        body(async (text, ...parameters) => {
          const rows = await sql(text, ...parameters);
          const plan = await sql(`EXPLAIN QUERY PLAN ${text}`, ...parameters);
          if (text.includes("schedules")) work.push({ rows: rows.length, plan: plan.map(({ detail }) => detail) });
          return rows;
        }),
      );
    for (let minutes = 0; minutes < 10; minutes++) await minute();
    return work;
  }

  it("does no more work while idle than with one", { timeout: 60_000 }, async () => {
    const lookUp = { rows: 1, plan: [expect.stringMatching(/^SEARCH schedules USING COVERING INDEX due_schedules/)] };
    expect(await idleWork(1)).toEqual(Array(10).fill(lookUp));
    expect(await idleWork(10_000)).toEqual(Array(10).fill(lookUp));
  });

  it("starts those that are due together through the lane, and leaves a slot for people", async () => {
    const done = latch();
    const run = await gateway({
      config: merge(many(60), defaults({ maxConcurrent: 4 })),
      script: (call) => (isFiring(call) ? done.then(() => say("ok")) : say("Hello.")),
    });
    await stored(run, 60);
    run.clock.skip(DAY);
    await until("three firings", () => run.model.calls.length === 3);
    expect(await run.client.ask(MAIN, "hi")).toBe("Hello.");
    expect(firingsOf(run.model)).toHaveLength(3);
    done.open();
    await until("all to end", () => run.client.events("request.ended").length === 61);
    expect(new Set(firingsOf(run.model).map(({ last }) => last)).size).toBe(60);
    expect(firingsOf(run.model)).toHaveLength(60);
  });
});
