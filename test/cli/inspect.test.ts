import { once } from "node:events";
import { copyFileSync, mkdirSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { defaults, hang, MAIN, say, steps, TOKEN, treeScript, until, use } from "../support/gateway.ts";
import { needs } from "../support/needs.ts";
import { withGateway, withoutGateway } from "./command.ts";

const findingsOf = (run) => run.json().findings.map(({ check, level, fix }) => `${check} ${level}${fix ? " fix" : ""}`);

describe("the commands that look into a gateway", () => {
  it("list a tree, read a child and kill a branch", async () => {
    const { cli, client, model } = await withGateway({
      script: treeScript({ fan: 1, depth: 2, leaf: () => hang }),
    });
    await client.send(MAIN, "@@t");
    await until("the leaf's call", () => model.of("t.0.0")[0]);
    const [sessions, list, log] = await Promise.all([
      cli.finish("sessions"),
      cli.finish("subagents", "list", "--json"),
      cli.finish("subagents", "log", "1.1"),
    ]);
    expect(sessions.stdout).toMatch(
      /^agent:main:main · working.*\n {2}1 \S+ · part-t\.0 · .*\n {4}1\.1 \S+ · part-t\.0\.0 · working/,
    );
    expect(list.json().subagents.map(({ number }) => number)).toEqual(["1", "1.1"]);
    expect(log.stdout).toBe("parent: @@t.0.0 do your part\n");

    const [killed, unknown] = await Promise.all(
      ["part-t.0", "nobody"].map((name) => cli.finish("subagents", "kill", name)),
    );
    expect(killed).toMatchObject({ status: 0, stdout: "Stopped 2 sub-agents.\n" });
    expect(unknown).toMatchObject({ status: 1, stderr: expect.stringMatching(/^No sub-agent is called "nobody"/) });
  });

  it("export whole transcripts, of old children too, and stop quietly when the reader leaves", async () => {
    const long = "x".repeat(900_000);
    const { cli, client, clock } = await withGateway({
      config: { models: { providers: { mock: { models: [{ id: "scripted", contextWindow: 10_000_000 }] } } } },
      script: (call) =>
        steps({ top: [use("delegate", { task: "@@child" })], child: [say("Mine.")] })(call) ?? say("Ok."),
    });
    // Together they are more than one answer to `chat.history` holds.
    for (const text of ["@@top", long, long, long]) await client.finish(MAIN, text);
    await clock.skip(31 * 60_000);
    expect(await client.subagents()).toEqual([]);

    const left = cli.start("export");
    left.child.stdout.destroy();
    const { stdout } = await cli.finish("export");
    const records = stdout
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(records.map(({ type, seq }) => seq ?? type)).toEqual([
      "session",
      0,
      1,
      2,
      3,
      4,
      5,
      6,
      7,
      8,
      9,
      "session",
      0,
      1,
    ]);
    expect(records[9].content[0].text).toHaveLength(long.length);
    expect(records.at(-1)).toMatchObject({ sessionKey: records.at(-3).key, content: [{ text: "Mine." }] });
    expect(await left.exited()).toMatchObject({ status: 0, stderr: "" });
  });

  it("reach a gateway whose config on disk was rejected", async () => {
    const { cli, home, port, url, log } = await withGateway();
    home.writeConfig({ gateway: { port }, ...defaults({ maxSteps: 0 }) });
    await until("the rejection", () => log().includes("rejected"));
    const [status, link] = await Promise.all([cli.finish("status"), cli.finish("console")]);
    expect(status).toMatchObject({ status: 1, stdout: expect.stringMatching(/is running at .*rejected.*maxSteps/s) });
    expect(link).toMatchObject({ status: 0, stdout: `${url}/#token=${TOKEN}\n` });
  });

  it("do not take an address without a scheme for a gateway that is down", async () => {
    const { finish } = await withoutGateway();
    const { status, stderr } = await finish("status", "--url", "localhost:1");
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^--url must be .* http:/)]);
  });
});

describe("ramify backup", () => {
  it("copies a running gateway's database, from which a tree in flight finishes", async () => {
    let plan = hang;
    const gateway = await withGateway({
      script: steps({ top: [use("delegate", { task: "@@child" }), (call) => say(call.last)], child: () => plan }),
    });
    const { cli, home, model } = gateway;
    const { runId } = await gateway.client.send(MAIN, "@@top");
    await until("the child's call", () => model.of("child")[0]);
    const copy = home.path("it's a copy.db");
    expect((await cli.finish("backup", copy)).status).toBe(0);
    expect(statSync(copy).mode & 0o777).toBe(0o600);
    expect(await cli.finish("backup", copy)).toMatchObject({ status: 1, stderr: expect.stringContaining("exists") });

    await gateway.stop();
    rmSync(home.path("state"), { recursive: true });
    mkdirSync(home.path("state"));
    copyFileSync(copy, home.path("state/ramify.db"));
    plan = say("Restored.");
    await gateway.start();
    const { result } = await gateway.client.request("agent.wait", { runId });
    expect(result.payloads[0].text).toContain("Restored.");
  });

  it("leaves a cluster's to pg_dump", async () => {
    const { finish } = await withoutGateway({ config: { store: { url: "postgres://db.invalid/ramify" } } });
    expect(await finish("backup", "copy.db")).toMatchObject({ status: 1, stderr: expect.stringContaining("pg_dump") });
  });
});

describe("ramify doctor", () => {
  it("finds nothing wrong with a sound gateway", async () => {
    const run = await (await withGateway()).cli.finish("doctor", "--json");
    expect(findingsOf(run)).toEqual(
      ["config", "credentials", "port", "channels", "sandbox", "database"].map((check) => `${check} ok`),
    );
    expect(run.status).toBe(0);
  });

  it("names each fault with its fix", async () => {
    const { finish, home } = await withoutGateway({
      files: { "state/ramify.db": "not a database ".repeat(99) },
    });
    const other = createServer((_, response) => response.writeHead(404).end());
    await once(other.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void other.close());
    home.writeConfig({
      gateway: { port: other.address().port },
      channels: { telegram: { botToken: "1:secret" } },
      ...defaults({ model: "anthropic/claude-sonnet-5" }),
    });
    const run = await finish("doctor", "--json");
    expect(findingsOf(run)).toEqual(
      expect.arrayContaining(["credentials fail fix", "port fail fix", "channels warn fix", "database fail fix"]),
    );
    expect(run.status).toBe(1);
  });
});

needs("script")("ramify gateway", () => {
  it("prints the console's link on a terminal, and never into a log", async () => {
    const { start, onTerminal } = await withoutGateway();
    const logged = start("gateway");
    await until("the start", () => logged.stderr.includes("To talk to it"));
    expect((await logged.kill("SIGTERM")).stderr).not.toContain(TOKEN);
    const run = onTerminal("gateway");
    await run.shows(`/#token=${TOKEN}`);
    run.type("\x03");
    expect((await run.exited()).status).toBe(0);
  });
});
