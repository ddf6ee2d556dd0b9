import { LLMock } from "@copilotkit/aimock";
import { afterAll, beforeAll, expect, it } from "vitest";
import { callsOf, textOf } from "../../src/sessions/entries.ts";
import { ask, assistant, modelAt, person, resultFor, toolNamed } from "./request.ts";

const ANSWER = "There are two files: naïve.md and 🦆.txt, and nothing else.";
const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 7 });

beforeAll(async () => {
  const results = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  mock.on({ predicate: (request) => /naïve\.md.*🦆\.txt/.test(results(request).join()) }, { content: ANSWER });
  mock.onMessage("list both", {
    toolCalls: ["docs", "src"].map((path) => ({ name: "ls", arguments: JSON.stringify({ path }) })),
  });
  await mock.start();
});
afterAll(() => mock.stop());

it.each([
  ["openai-completions", "/v1"],
  ["anthropic-messages", "/v1"],
  ["openai-responses", "/v1"],
  ["google-generative-ai", "/v1beta"],
])("%s calls two tools, passes on their results and streams the answer", async (api, path) => {
  const model = modelAt(api, mock.url + path);
  const tools = [toolNamed("ls")];
  const messages = [person("list both")];
  const first = await ask(model, { messages, tools });
  const calls = callsOf(first.parts);
  expect(calls.map(({ name, args }) => [name, JSON.parse(args).path])).toEqual([
    ["ls", "docs"],
    ["ls", "src"],
  ]);

  messages.push(assistant(model, first.parts), resultFor(calls[0], "naïve.md"), resultFor(calls[1], "🦆.txt"));
  const second = await ask(model, { messages, tools });
  expect(textOf(second.parts)).toBe(ANSWER);
  expect(second.deltas.length).toBeGreaterThan(1);
  expect(second.deltas.join("")).toBe(ANSWER);
});
