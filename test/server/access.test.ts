import { readFileSync, statSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { connect, dial } from "../support/client.ts";
import { gateway, MAIN, TOKEN, until } from "../support/gateway.ts";
import { makeHome } from "../support/home.ts";
import { ramify } from "../support/process.ts";
import { httpGateway } from "./http.ts";

const closeOf = (client) => until("the close", () => client.closeCode);

it("tells a client without the token why, and nothing else, and closes with 1008", async () => {
  const { url, client } = await gateway();
  const idle = await dial(url);
  await client.ask(MAIN, "/help");
  expect(idle.frames).toMatchObject([{ event: "connect.challenge" }]);
  for (const [method, params, words] of [
    ["connect", { auth: { token: "wrong" } }, /token is wrong/],
    ["connect", { device: { id: "d", signature: "s" } }, /token is missing/],
    ["connect", { auth: { token: TOKEN }, minProtocol: 3, maxProtocol: 3 }, /speaks protocol 4/],
    ["health", { auth: { token: TOKEN } }, /must be "connect"/],
  ]) {
    const stranger = await dial(url);
    await expect(stranger.request(method, params)).rejects.toThrow(words);
    expect(await closeOf(stranger)).toBe(1008);
  }
});

it("drops the old token's clients at a reload, and makes a token when the config has none", async () => {
  const { url, client, configure, home, log } = await gateway();
  await configure({ gateway: { auth: { token: undefined } } });
  expect(await closeOf(client)).toBe(1008);
  await expect(connect(url, TOKEN)).rejects.toThrow(/wrong/);
  const token = readFileSync(home.path("state/token"), "utf8").trim();
  expect(statSync(home.path("state/token")).mode & 0o777).toBe(0o600);
  const next = await connect(url, token);
  await configure({ gateway: { auth: { token: undefined } }, tools: { deny: ["ls"] } });
  expect(await next.request("health")).toMatchObject({ ok: true });
  expect(log()).not.toContain(token);
});

it("refuses a foreign Origin at the upgrade", async () => {
  const { url } = await gateway({ config: { gateway: { allowedOrigins: ["https://tools.example/"] } } });
  for (const origin of [url, "https://tools.example"])
    expect((await connect(url, TOKEN, { origin })).hello.protocol).toBe(4);
  for (const origin of ["https://other.example", "https://tools.example.other.example", "http://127.0.0.1:1", "null"])
    await expect(dial(url, { origin })).rejects.toThrow(/403/);
});

it("shuts an address out for a minute after ten failed logins, by socket and HTTP together", async () => {
  const { url, call, clock } = await httpGateway();
  for (let tries = 0; tries < 9; tries++)
    expect((await call("/api/status", { headers: { authorization: "Bearer wrong" } })).status).toBe(401);
  await connect(url, TOKEN);
  await expect(connect(url, "wrong")).rejects.toMatchObject({ code: "FORBIDDEN" });
  await expect(connect(url, TOKEN)).rejects.toThrow(/10 failed logins/);
  expect((await call("/api/status")).status).toBe(429);
  clock.skip(60_000);
  expect((await call("/api/status")).status).toBe(200);
});

it("exits non-zero and names the cause when its port or its state is taken", async () => {
  const { url, home, model, client } = await gateway();
  const port = Number(new URL(url).port);
  const other = makeHome({ modelUrl: model.url, config: { gateway: { port } } });
  onTestFinished(other.remove);
  const runs = [other, home].map(({ configFile, dir }) => ramify(["gateway", "--config", configFile], { home: dir }));
  onTestFinished(() => Promise.all(runs.map((run) => run.kill())));
  expect(await Promise.all(runs.map((run) => run.exited()))).toMatchObject([
    { status: 1, stderr: expect.stringContaining(`Cannot listen on port ${port}`) },
    { status: 1, stderr: expect.stringContaining(`Another gateway is using ${home.path("state")}`) },
  ]);
  expect(await client.ask(MAIN, "/stop")).toBe("Nothing was running.");
});
