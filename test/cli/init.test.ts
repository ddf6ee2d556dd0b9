import { rmSync } from "node:fs";
import { expect, it, vi } from "vitest";
import { STARTER_CONFIG } from "../../src/config/locate.ts";
import { ramify } from "../config/commands.ts";
import { folder } from "../config/folder.ts";

it("writes a config and the key, owner-only, and leaves the model to auto", async () => {
  const home = folder();
  rmSync(home.file);
  const { out } = await ramify(home, ["init", "--provider", "openai"], { input: "s3cr\n" });
  expect(out).toContain("main uses openai/");
  expect(out).not.toContain("s3cr");
  expect(home.read()).toBe(STARTER_CONFIG);
  expect(home.load().sharedAuth.profiles.get("openai:default").secret).toBe("s3cr");
  expect([home.mode("config.json5"), home.mode("agents/auth-profiles.json")]).toEqual([0o600, 0o600]);
});

it("names the model where auto would take another provider", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "k");
  const home = folder();
  await ramify(home, ["init", "--provider", "google"], { input: "k" });
  expect(home.load().config.agents.defaults.model).toMatch(/^google\//);
});

it("keeps a model that the config names, and its fallbacks when another is asked for", async () => {
  const home = folder({ agents: { defaults: { model: { primary: "openai/x", fallbacks: ["openai/y"] } } } });
  expect((await ramify(home, ["init", "--provider", "google", "--json"], { input: "k" })).json().model).toBe(
    "openai/x",
  );
  await ramify(home, ["init", "--provider", "ollama", "--model", "qwen3"]);
  expect(home.load().defaultAgent.model).toEqual(["ollama/qwen3", "openai/y"]);
});

it("stores the key of a provider that the config adds", async () => {
  const local = { api: "openai-completions", baseUrl: "http://llm.test/v1", models: [{ id: "m" }] };
  const home = folder({ models: { providers: { local } } });
  const { json } = await ramify(home, ["init", "--provider", "local", "--json"], { input: "k" });
  expect(json()).toMatchObject({ profile: "local:default", model: "local/m" });
});

it.each([
  [[], "pass --provider"],
  [["--provider", "ollama"], "Name one with --model"],
  [["--provider", "openai"], "No key was given"],
])("says what is missing from init %j when there is no terminal", async (args, cause) => {
  expect((await ramify(folder(), ["init", ...args])).error).toContain(cause);
});
