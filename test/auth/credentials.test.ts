import { expect, it } from "vitest";
import { credentialsFor } from "../../src/auth/credentials.ts";
import { folder, keys } from "../config/folder.ts";

const SHARED = "agents/auth-profiles.json";
const files = {
  [SHARED]: keys({ "openai:a": "shared-a", "openai:b": "shared-b", "google:a": "other" }),
  "elsewhere/auth-profiles.json": keys({ "openai:c": "own-c", "openai:b": "own-b" }),
};
const agents = { entries: { main: {}, coder: { agentDir: "elsewhere" } } };

const of = (settings, agent, now = 0) =>
  credentialsFor(settings, settings.agents.get(agent), settings.providers.get("openai"), now);
const secrets = (...args) => of(...args).map(({ secret }) => secret);

it("tries the agent's own profiles, the shared ones, the config's key and then the environment", () => {
  const home = folder({ agents, models: { providers: { openai: { apiKey: "config" } } } }, files);
  const settings = home.load({ env: { OPENAI_API_KEY: "env" } });
  expect(secrets(settings, "coder")).toEqual(["own-c", "own-b", "shared-a", "config", "env"]);
  expect(secrets(settings, "main")).toEqual(["shared-a", "shared-b", "config", "env"]);
});

it("puts those that auth.order names first, passing over any that the agent lacks", () => {
  const settings = folder(
    { agents, auth: { order: { openai: ["google:a", "openai:b", "openai:a", "openai:c"] } } },
    files,
  ).load();
  expect(secrets(settings, "coder")).toEqual(["own-b", "shared-a", "own-c"]);
  expect(secrets(settings, "main")).toEqual(["shared-b", "shared-a"]);
});

it("stops offering a token when it expires, with no reload", () => {
  const profiles = { t: { type: "token", provider: "openai", token: "token", expires: 1000 } };
  const settings = folder({}, { [SHARED]: { profiles } }).load();
  expect([secrets(settings, "main", 999), secrets(settings, "main", 1000)]).toEqual([["token"], []]);
});

it("identifies a credential by its file and its key, without holding the key", () => {
  const home = folder({ agents }, files);
  const idOf = (agent, profile) => of(home.load(), agent).find(({ label }) => label.startsWith(profile)).id;
  const shared = idOf("main", "openai:a");
  expect(shared).not.toContain("shared-a");
  expect(idOf("coder", "openai:a")).toBe(shared);
  expect(idOf("coder", "openai:b")).not.toBe(idOf("main", "openai:b"));
  home.write(SHARED, keys({ "openai:a": "replaced" }));
  expect(idOf("main", "openai:a")).not.toBe(shared);
});
