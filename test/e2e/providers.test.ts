import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, expect, it } from "vitest";
import { defaults, gateway, MAIN, merge } from "../support/gateway.ts";
import { reportOf } from "./scene.ts";

const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 7 });

beforeAll(async () => {
  const when = (pattern, response) =>
    mock.on({ predicate: ({ messages }) => pattern.test(JSON.stringify(messages.slice(1))) }, response);
  const call = (name, args) => ({ toolCalls: [{ name, arguments: JSON.stringify(args) }] });
  when(/The note says naïve 🦆/, { content: "My helper found a duck." });
  when(/childSessionKey/, call("subagents", { action: "wait" }));
  when(/naïve 🦆/, { content: "The note says naïve 🦆." });
  when(/@@a/, call("read", { path: "note.txt" }));
  when(/begin/, call("sessions_spawn", { task: "@@a read the note" }));
  await mock.start();
});
afterAll(() => mock.stop());

it.each([
  ["openai-completions", "/v1"],
  ["anthropic-messages", "/v1"],
  ["openai-responses", "/v1"],
  ["google-generative-ai", "/v1beta"],
])("%s spawns a child that reads a file, and answers from its report", async (api, path) => {
  const provider = { api, baseUrl: mock.url + path, apiKey: "emulator-key", models: [{ id: "any" }] };
  const { client } = await gateway({
    config: merge({ models: { providers: { emulator: provider } } }, defaults({ model: "emulator/any" })),
    files: { "workspace/note.txt": "naïve 🦆" },
  });
  expect(await client.finish(MAIN, "begin")).toMatchObject({ status: "completed", text: "My helper found a duck." });
  expect(await reportOf(client, "a")).toMatchObject({ evidence: { read: { names: ["note.txt"] } } });
});
