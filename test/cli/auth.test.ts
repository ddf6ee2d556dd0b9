// biome-ignore-all lint/suspicious/noTemplateCurlyInString: an auth file reads the environment with ${NAME}
import { expect, it, vi } from "vitest";
import { ramify } from "../config/commands.ts";
import { folder, keys } from "../config/folder.ts";

const SHARED = "agents/auth-profiles.json";
const OWN = "agents/coder/auth-profiles.json";
const config = { agents: { entries: { main: {}, coder: {} } } };

it("lists where each agent's credentials come from, and no secret", async () => {
  vi.stubEnv("OPENAI_API_KEY", "s3cr-env");
  const profiles = { "openai:a": { type: "token", provider: "openai", token: "s3cr-own", expires: 1 } };
  const home = folder(config, { [SHARED]: keys({ "openai:a": "s3cr-shared" }), [OWN]: { profiles } });
  expect((await ramify(home, ["auth", "list"])).out).toBe(`main
  openai      openai:a in ${SHARED}
  openai      OPENAI_API_KEY in the environment
coder
  openai      openai:a in ${OWN} (expired)
  openai      OPENAI_API_KEY in the environment
`);
  const { out, json } = await ramify(home, ["auth", "list", "--agent", "Coder", "--json"]);
  expect(json().agents.map(({ agent }) => agent)).toEqual(["coder"]);
  expect(out).not.toContain("s3cr");
});

it("says why a profile with a misspelt provider is not listed", async () => {
  const home = folder({}, { [SHARED]: keys({ "opnai:a": "k" }) });
  expect((await ramify(home, ["auth", "list"])).out).toMatch(/did you mean openai.*\nmain: no credentials/);
});

it("adds a piped key, owner-only, and leaves the other profiles as written", async () => {
  vi.stubEnv("KEY", "from-env");
  const home = folder(config, { [SHARED]: keys({ "google:a": "${KEY}" }) });
  const { out } = await ramify(home, ["auth", "add", "openai"], { input: "s3cr\r\n" });
  expect(out).toBe(`Added openai:default to ${home.path(SHARED)}.\n`);
  expect(JSON.parse(home.read(SHARED))).toEqual(keys({ "google:a": "${KEY}", "openai:default": "s3cr" }));
  expect(home.mode(SHARED)).toBe(0o600);
});

it("adds a token for one agent, and removes it from that file alone", async () => {
  const home = folder(config, { [SHARED]: keys({ "openai:a": "shared" }) });
  const own = () => [...home.load().agents.get("coder").auth.profiles.values()];
  await ramify(
    home,
    ["auth", "add", "openai", "--agent", "coder", "--profile", "openai:a", "--expires", "2999-01-01"],
    { input: "t" },
  );
  expect(own()).toEqual([{ provider: "openai", secret: "t", expires: Date.UTC(2999, 0) }]);
  expect([home.mode("agents/coder"), home.mode(OWN)]).toEqual([0o700, 0o600]);
  await ramify(home, ["auth", "remove", "openai:a", "--agent", "coder"]);
  expect([own(), home.load().sharedAuth.profiles.size]).toEqual([[], 1]);
});

it("overwrites a profile when told to", async () => {
  const home = folder({}, { [SHARED]: keys({ "openai:default": "old" }) });
  await ramify(home, ["auth", "add", "openai", "--replace"], { input: "new" });
  expect(JSON.parse(home.read(SHARED))).toEqual(keys({ "openai:default": "new" }));
});

it.each([
  ["add openai", "k", "Pass --replace"],
  ["add gogle", "k", "did you mean google?"],
  ["add google", "\n", "No key was given"],
  ["add google", "Bearer k", "holds a space"],
  ["add google", "${UNSET}", "UNSET, which is not set"],
  ["add google --agent codr", "k", "did you mean coder?"],
  ["add google --expires 01/02/2999", "k", "written like"],
  ["remove openai:other", "", "it has openai:default"],
])("refuses auth %s with %j, and changes nothing", async (args, input, cause) => {
  const home = folder(config, { [SHARED]: keys({ "openai:default": "old" }) });
  const before = home.read(SHARED);
  expect((await ramify(home, ["auth", ...args.split(" ")], { input })).error).toContain(cause);
  expect(home.read(SHARED)).toBe(before);
});
