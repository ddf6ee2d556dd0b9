import { expect, it } from "vitest";
import { connect, dial } from "../support/client.ts";
import { gateway, hang, MAIN, TOKEN, until } from "../support/gateway.ts";
import { MB } from "./http.ts";

/** Sends a request of exactly `size` bytes. Gives whether it was served, or else the close code. */
function sendPadded(client, size, method, params) {
  const id = `${size}`;
  client.socket.send(JSON.stringify({ type: "req", id, method, params }).padEnd(size));
  return until("an answer", () => client.frames.find((frame) => frame.id === id)?.ok ?? client.closeCode);
}

it("takes a frame of 64 KB before connect and of 8 MB after, and not a byte more", async () => {
  const { url, client } = await gateway();
  const login = ["connect", { auth: { token: TOKEN } }];
  expect(await sendPadded(await dial(url), 64 * 1024, ...login)).toBe(true);
  expect(await sendPadded(await dial(url), 64 * 1024 + 1, ...login)).toBe(1009);
  expect(await sendPadded(client, 8 * MB, "health")).toBe(true);
  expect(await sendPadded(client, 8 * MB + 1, "health")).toBe(1009);

  const unfinished = await dial(url);
  unfinished.socket.send(" ".repeat(65 * 1024), { fin: false });
  expect(await until("the close", () => unfinished.closeCode)).toBe(1009);
});

it("waits 10 s for connect", async () => {
  const { url, clock } = await gateway();
  const [late, silent] = [await dial(url), await dial(url)];
  clock.skip(8000);
  await late.request("connect", { auth: { token: TOKEN } });
  expect(silent.closeCode).toBeUndefined();
  clock.skip(2000);
  expect(await until("the close", () => silent.closeCode)).toBe(1008);
  expect(await late.request("health")).toMatchObject({ ok: true });
});

it("takes a message of 1 MB and queues 100 for a session, and no more", async () => {
  const { client, model } = await gateway({ script: () => hang });
  await client.send(MAIN, "first");
  await until("the first to be read", () => model.calls.length === 1);
  await expect(client.send(MAIN, `${"é".repeat(MB / 2)}x`)).rejects.toMatchObject({
    code: "LIMIT",
    message: expect.stringMatching(/1 MB/),
  });
  await client.send(MAIN, "é".repeat(MB / 2));
  const sent = await Promise.allSettled(Array.from({ length: 100 }, () => client.send(MAIN, "more")));
  expect(sent.flatMap(({ reason }) => reason ?? [])).toMatchObject([
    { code: "LIMIT", message: expect.stringMatching(/100 messages/) },
  ]);
  expect(await client.ask(MAIN, "/stop")).toBe("Stopped.");
});

it("buffers 16 MB for a slow client and then drops it, and only it", async () => {
  const { url, host, client, log } = await gateway();
  const payload = { sessionKey: MAIN, runId: "r", kind: "progress", text: "x".repeat(MB - 1000) };
  let sent = 0;
  async function publish() {
    host.bus.publish({ type: "event", event: { event: "subagent.message", payload, root: MAIN, at: 0 } });
    sent++;
    await until("the quick client to have it", () => client.events("subagent.message").length === sent);
  }
  const slow = await connect(url, TOKEN);
  slow.socket.pause();
  while (sent < 16) await publish();
  expect(log()).not.toContain("slow client");
  // The kernel's buffers take a few more.
  while (sent < 48 && !log().includes("slow client")) await publish();
  expect(log()).toMatch(/Dropped a slow client .* 16 MB/);
  slow.socket.resume();
  expect(await until("the close", () => slow.closeCode)).toBe(1006);
  expect(await client.request("health")).toMatchObject({ ok: true });
});
