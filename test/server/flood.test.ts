// Clients that ask too much at once. These count requests and look at their order; the benchmark has the times.
import { once } from "node:events";
import { get } from "node:http";
import { connect as connectTcp } from "node:net";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { parseJson } from "../../src/server/json.ts";
import { connect, dial } from "../support/client.ts";
import { hang, MAIN, say, TOKEN, textOf, until } from "../support/gateway.ts";
import { changed } from "../support/until.ts";
import { httpGateway, MB } from "./http.ts";

const range = (length) => Array.from({ length }, (_, index) => index);
const nest = (depth) => JSON.parse("[".repeat(depth) + "]".repeat(depth));
const send = ({ socket }, id, method, params) => socket.send(JSON.stringify({ type: "req", id, method, params }));
const answersOf = ({ frames }) => frames.filter(({ type, id }) => type === "res" && id.startsWith("#"));
const httpHead = (line, more = "") => `${line} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer ${TOKEN}\r\n${more}\r\n`;

async function tcp(url) {
  const socket = connectTcp(new URL(url).port, "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  return socket;
}

/** Counts the store's transactions from now on, and the most that were waiting at once. */
function meter({ store }) {
  const { transact } = store;
  const seen = { begun: 0, open: 0, mostOpen: 0 };
  store.transact = (...args) => {
    seen.begun++;
    seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
    changed();
    return transact(...args).finally(() => seen.open--);
  };
  return seen;
}

/** No request is then ever thought to have taken too long, however busy the machine. */
function holdTimers({ clock }) {
  clock.after = () => () => {};
}

it("takes JSON up to 100 deep and of 10,000 values, and past that answers with the limit", async () => {
  const { client, call } = await httpGateway();
  // The frame and its `params` are two levels.
  expect(await client.request("health", { a: nest(98), b: range(9000) })).toMatchObject({ ok: true });
  for (const [a, words] of [
    [nest(101), "is nested more than 100 deep"],
    [range(10_001), "has more than 10,000 values"],
  ]) {
    const refusal = (what) => ({ code: "LIMIT", message: `The ${what} ${words}, which is the limit.` });
    await expect(client.request("health", { a })).rejects.toMatchObject(refusal("frame"));
    const response = await call("/api/sessions/main/messages", { json: { a } });
    expect([response.status, await response.json()]).toEqual([413, { error: refusal("body") }]);
  }
});

it("counts nothing inside a string", () => {
  const strings = fc.array(fc.string({ unit: fc.constantFrom(...'"\\[{,é'), maxLength: 400, size: "max" }));
  const holds = (value) => {
    const bytes = Buffer.from(JSON.stringify(["", ...value]));
    expect(parseJson(bytes, "frame", value.length + 1)).toEqual({ value: ["", ...value] });
    expect(parseJson(bytes, "frame", value.length).refusal.message).toMatch(/has more than/);
  };
  fc.assert(fc.property(strings, holds), { seed: 13 });
});

it.each([
  [1, 3000],
  [30, 100],
])("answers a bystander amid a flood from %i connections, and loses none of it", async (connections, each) => {
  const { url, host, client } = await httpGateway();
  holdTimers(host);
  const flooders = await Promise.all(range(connections).map(() => connect(url, TOKEN)));
  const seen = meter(host);
  for (const flooder of flooders)
    for (const index of range(each)) send(flooder, `#${index}`, "chat.history", { sessionKey: "main" });
  await until("the flood to begin", () => seen.begun > 0);
  const before = seen.begun;
  await client.request("chat.history", { sessionKey: "main" });
  expect(seen.begun - before).toBeLessThan(100);
  await until("every answer", () => flooders.every(({ frames }) => frames.at(-1).id === `#${each - 1}`));
  for (const flooder of flooders) expect(answersOf(flooder).filter(({ ok }) => ok)).toHaveLength(each);
  expect(seen.mostOpen).toBeLessThanOrEqual(16);
});

it("stores a connection's messages in their order, though it closes right behind them", async () => {
  const { url, client } = await httpGateway({ script: () => say("ok") });
  const flooder = await connect(url, TOKEN);
  const messages = range(60).map((index) => `${index}`.padEnd(index % 7 ? 10 : 100_000, "."));
  for (const message of messages) send(flooder, "#", "chat.send", { sessionKey: MAIN, message });
  flooder.socket.close();
  await until("every answer", () => client.events("request.ended").length === messages.length);
  const stored = (await client.history(MAIN)).filter(({ source }) => source === "person");
  expect(stored.length).toBeGreaterThan(10);
  expect(stored.map(textOf)).toEqual(messages.slice(-stored.length));
});

it("lets requests that wait for a run keep no other waiting", async () => {
  const { host, client, call, model } = await httpGateway({ script: () => hang });
  holdTimers(host);
  const { runId } = await client.send(MAIN, "hello");
  for (const index of range(20)) {
    send(client, `#w${index}`, "agent.wait", { runId });
    send(client, `#a${index}`, "agent", { message: "more" });
  }
  expect(await client.request("health")).toMatchObject({ ok: true });
  for (const _ of range(10))
    call("/v1/chat/completions", { json: { model: "main", messages: [{ role: "user", content: "hi" }] } }).catch(
      () => {},
    );
  await until("every call", () => model.calls.length === 11);
});

it("holds back the requests of a client that does not read, where answering them would drop it", async () => {
  const { url, host, client, log } = await httpGateway({ script: () => say("ok") });
  await client.request("sessions.patch", { key: MAIN });
  const slow = await connect(url, TOKEN);
  await client.ask(MAIN, "x".repeat(MB / 4));
  const seen = meter(host);
  slow.socket.pause();
  for (const index of range(200)) send(slow, `#${index}`, "chat.history", { sessionKey: MAIN });
  for (const _ of range(50)) await client.request("health");
  expect(seen.begun).toBeLessThan(200);
  slow.socket.resume();
  await until("every answer", () => answersOf(slow).length === 200);
  expect(log()).not.toContain("slow client");
});

it("starts HTTP requests from many connections a few at a time", async () => {
  const { host, call } = await httpGateway();
  holdTimers(host);
  // A client's first request also writes its login to the audit log, which takes no place in a line.
  await call("/api/sessions/main/history");
  const seen = meter(host);
  const responses = await Promise.all(range(100).map(() => call("/api/sessions/main/history")));
  expect(responses.filter(({ ok }) => ok)).toHaveLength(100);
  expect(seen.mostOpen).toBeLessThanOrEqual(8);
});

it("serves pipelined HTTP requests one after another, and 100 of them may wait", async () => {
  const socket = await tcp((await httpGateway()).url);
  const patch = `${httpHead("PATCH /api/sessions/main", "Content-Length: 2\r\n")}{}`;
  const describe = (more) => httpHead("GET /api/sessions/main", more);
  socket.write(patch + describe().repeat(100) + describe("Connection: close\r\n"));
  const answers = await text(socket);
  expect(answers.match(/(?<=HTTP\/1.1 )\d+/g)).toEqual([...Array(101).fill("200"), "429"]);
  expect(answers).toContain("100 requests wait on this connection, which is the limit.");
});

it("takes 500 WebSocket clients, and another when one has left", async () => {
  const { url, client } = await httpGateway();
  for (const _ of range(499)) await connect(url, TOKEN);
  await expect(connect(url, TOKEN)).rejects.toMatchObject({
    code: "LIMIT",
    message: expect.stringMatching(/^500 Web/),
  });
  client.close();
  await expect.poll(() => connect(url, TOKEN)).toHaveProperty("hello");
});

it("takes 500 event streams, reads for a few at a time, and takes another when one has left", async () => {
  const { url, host, client, call } = await httpGateway();
  holdTimers(host);
  const path = "/api/sessions/main/events";
  const headers = { authorization: `Bearer ${TOKEN}` };
  const streams = [];
  let told = 0;
  for (const _ of range(500)) {
    const [stream] = await once(get(url + path, { headers }), "response");
    stream.on("error", () => {});
    stream.on("data", (bytes) => {
      if (bytes.includes("session.changed")) told++;
      changed();
    });
    streams.push(stream);
  }
  const refused = await call(path);
  expect([refused.status, (await refused.json()).error.message]).toEqual([429, expect.stringMatching(/^500 event/)]);
  const seen = meter(host);
  await client.request("sessions.patch", { key: MAIN });
  await until("every stream to tell", () => told >= 500);
  expect(seen.mostOpen).toBeLessThanOrEqual(9);
  streams[0].destroy();
  await expect.poll(async () => (await call(path)).status).toBe(200);
});

it("takes 2,000 connections, tells the next of the limit, and goes on serving the others", async () => {
  const { url, client, call } = await httpGateway();
  for (const _ of range(1999)) await tcp(url);
  const refused = await call("/healthz");
  expect([refused.status, (await refused.json()).error.message]).toEqual([429, expect.stringMatching(/^2,000 conn/)]);
  await expect(dial(url)).rejects.toThrow(/429/);
  expect(await client.request("health")).toMatchObject({ ok: true });
});
