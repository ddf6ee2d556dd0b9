// A protocol client that shares no code with the product's own, and remembers all that it is sent.
import { once } from "node:events";
import { WebSocket } from "ws";
import { textOf } from "./model.ts";
import { changed, until } from "./until.ts";

/** A socket that has not logged in. */
export async function dial(url, options) {
  const socket = new WebSocket(url, options);
  const frames = [];
  const answers = new Map();
  const shown = new Map();
  const client = { socket, frames, closeCode: undefined };
  socket.on("message", (data) => {
    const frame = JSON.parse(data);
    frames.push(frame);
    if (frame.type === "res" && !answers.has(frame.id)) answers.set(frame.id, frame);
    const text =
      frame.event === "chat" &&
      frame.payload.state !== "delta" &&
      (textOf(frame.payload.message) || frame.payload.errorMessage);
    if (text) {
      const { sessionKey, runId, state } = frame.payload;
      if (!shown.has(sessionKey)) shown.set(sessionKey, []);
      shown.get(sessionKey).push({ text, runId, state, at: performance.now() });
    }
    changed();
  });
  socket.on("error", () => {});
  socket.on("close", (code) => {
    client.closeCode = code;
    changed();
  });
  await once(socket, "open");

  return Object.assign(client, {
    async request(method, params = {}) {
      const id = crypto.randomUUID();
      socket.send(JSON.stringify({ type: "req", id, method, params }));
      await until(`an answer to ${method}`, () => answers.has(id) || client.closeCode);
      const { ok, payload, error = { message: "the connection closed" } } = answers.get(id) ?? {};
      if (!ok) throw Object.assign(new Error(error.message), error);
      return payload;
    },
    /** The payloads of the events of one name so far. */
    events: (name) => frames.filter(({ event }) => event === name).map(({ payload }) => payload),
    event: (name, test = () => true) => until(`a ${name} event`, () => client.events(name).find(test)),
    send: (sessionKey, message, idempotencyKey = crypto.randomUUID()) =>
      client.request("chat.send", { sessionKey, message, idempotencyKey }),
    /** What a person in that conversation has been shown so far. */
    replies: (sessionKey) => shown.get(sessionKey) ?? [],
    reply: (sessionKey, pattern, ms) =>
      until(
        `a reply like ${pattern} in ${sessionKey}`,
        () => client.replies(sessionKey).find(({ text }) => pattern.test(text)),
        ms,
      ),
    /** Sends a message or a command, and gives the text of its own run's reply. */
    async ask(sessionKey, message) {
      const { runId } = await client.send(sessionKey, message);
      const end = await client.event("chat", (chat) => chat.runId === runId && chat.state !== "delta");
      return textOf(end.message) || (end.errorMessage ?? "");
    },
    /** The end of all that a message set off. After it, that message can cause nothing more. */
    ended: ({ runId }) => client.event("request.ended", (end) => end.runId === runId),
    finish: async (sessionKey, message) => client.ended(await client.send(sessionKey, message)),
    subagents: async () =>
      (await client.request("sessions.list", { limit: 10_000 })).sessions.filter(({ key }) =>
        key.includes(":subagent:"),
      ),
    history: async (sessionKey) =>
      (await client.request("chat.history", { sessionKey, limit: 1000, raw: true })).messages,
    close: () => socket.terminate(),
  });
}

export async function connect(url, token, options) {
  const client = await dial(url, options);
  await client.event("connect.challenge");
  client.hello = await client.request("connect", {
    minProtocol: 4,
    maxProtocol: 4,
    client: { id: "gateway-client", version: "0.0.1", platform: process.platform, mode: "backend" },
    role: "operator",
    scopes: ["operator.read", "operator.write", "operator.admin"],
    auth: { token },
  });
  return client;
}
