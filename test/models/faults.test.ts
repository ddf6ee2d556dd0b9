import { once } from "node:events";
import { describe, expect, it } from "vitest";
import { faultOf } from "../../src/models/faults.ts";
import { textOf } from "../../src/sessions/entries.ts";
import { ask, SECRET } from "./request.ts";
import { begin, serve, sse, WIRES } from "./wire.ts";

const refuse = (status, body, headers) => (response) =>
  response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));

/** Writes `events` every few milliseconds, `times` times, and then ends with `last`. */
const trickle =
  (first, events, times = Infinity, last = []) =>
  (response) => {
    begin(response, first);
    let left = times;
    const timer = setInterval(
      () => (left-- > 0 ? response.write(`: hi\n\n${sse(events)}`) : response.end(sse(last))),
      10,
    );
    response.on("close", () => clearInterval(timer));
  };

describe.each(Object.entries(WIRES))("%s", (api, wire) => {
  const faultFrom = async (reply, more) => (await ask((await serve(api, reply)).model, more)).fault;
  const halfCall = [...wire.start, ...wire.call('{"path":"sr')];

  it.each([
    [400, "rejected"],
    [401, "credential"],
    [402, "credential"],
    [404, "rejected"],
    [408, "transient"],
    [413, "overflow"],
    [429, "rate"],
    [529, "transient"],
  ])("takes HTTP %i as %s, in the provider's words and without the key", async (status, kind) => {
    expect(await faultFrom(refuse(status, { error: { message: `No luck with ${SECRET}` } }))).toEqual({
      kind,
      message: `HTTP ${status}: No luck with [redacted]`,
    });
  });

  it("passes on Retry-After, and a proxy's page as one line", async () => {
    expect(await faultFrom(refuse(503, "<h1>Down</h1>\n<p>Sorry", { "retry-after": "7" }))).toEqual({
      kind: "transient",
      message: "HTTP 503: <h1>Down</h1> <p>Sorry",
      retryAfterMs: 7000,
    });
  });

  it("tells an overflow and a rejected signature from other 400s", async () => {
    expect((await faultFrom(refuse(400, wire.overflow))).kind).toBe("overflow");
    expect((await faultFrom(refuse(400, wire.badSignature))).kind).toBe("signature");
  });

  it("follows no redirect", async () => {
    const other = await serve(api, wire.finish);
    const fault = await faultFrom(refuse(307, "", { location: other.model.provider.baseUrl }));
    expect(fault).toMatchObject({ kind: "rejected", message: expect.stringContaining("307") });
    expect(other.requests).toEqual([]);
  });

  it("does not quote a password in the address", async () => {
    const { model } = await serve(api, []);
    model.provider.baseUrl = model.provider.baseUrl.replace("//", "//me:hunter2@");
    expect((await ask(model)).fault.message).not.toContain("hunter2");
  });

  it("names a refused connection", async () => {
    const { model, server } = await serve(api, []);
    await once(server.close(), "close");
    expect((await ask(model)).fault).toEqual({ kind: "transient", message: expect.stringContaining("ECONNREFUSED") });
  });

  it.each([
    ["nothing", []],
    ["half a text", [...wire.start, ...wire.text("The answer is")]],
    ["half a call", halfCall],
    ["a whole call", [...wire.start, ...wire.call("{}")]],
  ])("fails a stream that ends after %s, with no finish marker", async (_, events) => {
    expect(await faultFrom(events)).toEqual({
      kind: "transient",
      message: "the stream ended before its finish marker",
    });
  });

  it("fails a connection that drops", async () => {
    const fault = await faultFrom((response) => {
      begin(response, halfCall);
      response.socket.end();
    });
    expect(fault).toEqual({ kind: "transient", message: expect.stringContaining("other side closed") });
  });

  it("fails a stream with an event that can't be read", async () => {
    expect((await faultFrom([...wire.start, '{"cho', ...wire.text("hole"), ...wire.finish])).kind).toBe("transient");
  });

  it("fails on an error in the stream, at its start or halfway through a call's arguments", async () => {
    for (const before of [[], halfCall]) {
      expect(await faultFrom([...before, wire.overloaded, ...wire.finish])).toEqual({
        kind: "transient",
        message: "Overloaded",
      });
      expect(await faultFrom([...before, wire.limited])).toEqual({ kind: "rate", message: "Slow down" });
    }
  });

  it("does not take a filtered answer for an empty one", async () => {
    expect(await faultFrom([...wire.start, ...wire.filtered])).toEqual({
      kind: "rejected",
      message: expect.stringContaining("filter"),
    });
  });

  it("gives up on a stream of keep-alives", async () => {
    expect(await faultFrom(trickle(wire.start, wire.keepAlive), { idleMs: 100 })).toEqual({
      kind: "transient",
      message: "no content for 100ms (modelIdleSeconds)",
    });
  });

  it("lets a stream with content outlast both time limits", async () => {
    const { model } = await serve(api, trickle(wire.start, wire.text("."), 45, wire.finish));
    expect(textOf((await ask(model, { idleMs: 400, firstByteMs: 400 })).parts)).toBe(".".repeat(45));
  });

  it("gives up on a response that does not begin", async () => {
    expect(await faultFrom(() => {}, { firstByteMs: 20 })).toEqual({
      kind: "transient",
      message: "no response within 20ms",
    });
  });

  it.each(["before", "during"])("closes the connection on an abort %s the stream", async (when) => {
    const stop = new AbortController();
    let closed: Promise<unknown>;
    const { model } = await serve(api, (response) => {
      closed = once(response, "close");
      if (when === "before") stop.abort();
      else begin(response, [...wire.start, ...wire.text("Well")]);
    });
    expect((await ask(model, { signal: stop.signal, idleMs: 60_000, onText: () => stop.abort() })).ok).toBe(false);
    await closed;
  });

  it("closes the connection after an error in the stream", async () => {
    let closed: Promise<unknown>;
    const fault = await faultFrom((response) => {
      closed = once(response, "close");
      begin(response, [wire.overloaded]);
    });
    expect(fault.message).toBe("Overloaded");
    await closed;
  });

  it("sends nothing once it is aborted, or with a key that no header can carry", async () => {
    const { model, requests } = await serve(api, wire.finish);
    expect((await ask(model, { signal: AbortSignal.abort() })).ok).toBe(false);
    const { fault } = await ask(model, { credential: { secret: `${SECRET}\n` } });
    expect(fault).toEqual({ kind: "credential", message: expect.not.stringContaining(SECRET) });
    expect(requests).toEqual([]);
  });
});

it.each(["openai-completions", "anthropic-messages"])("%s refuses a response over 64 MB", async (api) => {
  const megabyte = Buffer.from(`:${"x".repeat(2 ** 16 - 3)}\n\n`.repeat(16));
  const { model } = await serve(api, (response) => {
    begin(response, WIRES[api].start);
    for (let sent = 0; sent < 65; sent++) response.write(megabyte);
  });
  expect((await ask(model)).fault).toEqual({ kind: "rejected", message: expect.stringContaining("over 64 MB") });
});

describe("a fault", () => {
  const now = Date.parse("2030-01-01T00:00:00Z");

  it.each([
    [{ headers: { "retry-after": "Tue, 01 Jan 2030 00:00:09 GMT" } }, 9000],
    [{ headers: { "retry-after": "1", "retry-after-ms": "250" } }, 250],
    [{ headers: { "retry-after": "soon" } }, undefined],
    [{ error: '{ "error": { "details": [{ "retryDelay": "1.5s" }] } }' }, 1500],
  ])("reads the wait in %j", (failure, ms) => {
    expect(faultOf({ error: "", status: 429, ...failure }, undefined, now).retryAfterMs).toBe(ms);
  });

  it.each([
    [429, { code: "insufficient_quota", message: "You exceeded your current quota." }],
    [400, { message: "API key not valid. Please pass a valid API key." }],
    [400, { message: "Your credit balance is too low to access the Anthropic API." }],
  ])("blames the credential for HTTP %i with %j", (status, error) => {
    expect(faultOf({ status, error: { error } }, undefined, now).kind).toBe("credential");
  });

  it("keeps no part of a key that straddles the cut", () => {
    expect(faultOf({ error: `${"x".repeat(490)}${SECRET}` }, SECRET, now).message).not.toContain("sk-");
  });
});
