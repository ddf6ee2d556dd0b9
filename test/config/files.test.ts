import { expect, it } from "vitest";
import { loadSettings } from "../../src/config/load.ts";
import { folder } from "./folder.ts";

const FILES = {
  "config.json5": `{
  // l'été 🌞
  agents: { entries: { main: { default: true, agentDir: "équipe/Zoë", workspace: "données" } } }
}`,
  "équipe/Zoë/auth-profiles.json": `{ "profiles": {
  "openai:a": { "type": "api_key", "provider": "openai", "key": "sk-1" }
} }`,
  "équipe/Zoë/AGENTS.md": "Réponds.\nVite.",
};

it.each([
  ["nothing unusual", (text) => text],
  ["a byte-order mark", (text) => `\ufeff${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["trailing commas", (text) => text.replace("}\n}", "},\n}")],
  ["no-break spaces", (text) => text.replaceAll("  ", "\u00a0")],
])("reads files with accents in their paths, saved with %s", (_how, save) => {
  const home = folder({}, Object.fromEntries(Object.entries(FILES).map(([name, text]) => [name, save(text)])));
  const { workspace, instructions, auth } = home.load().defaultAgent;
  expect([workspace, instructions]).toEqual([home.path("données"), "Réponds.\nVite."]);
  expect([...auth.profiles]).toEqual([["openai:a", { provider: "openai", secret: "sk-1" }]]);

  home.write("config.json5", save(FILES["config.json5"].replace("true", "1")));
  expect(home.problems()).toEqual([
    "config.json5:3: agents.entries.main.default is a number; it must be true or false",
  ]);
});

it.each([
  ["Latin-1", Buffer.from("{} // été", "latin1"), /utf-8/i],
  ["UTF-16", Buffer.from("\ufeff{}", "utf16le"), /utf-8/i],
  ["UTF-16 without a mark", Buffer.from("{}", "utf16le"), /utf-8/i],
  ["nothing in it", "", /ends too soon/],
  ["a list", "[]", /the top level is a list; it must be an object/],
  ["endless nesting", "[".repeat(20_000) + "]".repeat(20_000), /nested more than 32 deep/],
])("says why it cannot read a config with %s", (_what, content, cause) => {
  expect(folder(content).problems()).toEqual([expect.stringMatching(cause)]);
});

it("names a config that is missing or is a folder", () => {
  const { dir, path } = folder();
  expect(() => loadSettings(path("other.json5"))).toThrow("other.json5: the config file does not exist");
  expect(() => loadSettings(dir)).toThrow(`${dir}: it is not a file`);
});

it("takes a config of 1 MB, and refuses one byte more", () => {
  const description = "x".repeat(1024 * 1024 - "{agents:{entries:{a:{description:''}}}}".length);
  const text = `{agents:{entries:{a:{description:'${description}'}}}}`;
  expect(folder(text).load().defaultAgent.description).toHaveLength(description.length);
  expect(folder(`${text} `).problems()).toEqual(["config.json5: 1048577 bytes is over the limit of 1 MB (1048576)"]);
});

it("takes 1,000 agents, and refuses one more", () => {
  const agents = (length) => ({
    agents: { entries: Object.fromEntries(Array.from({ length }, (_, n) => [`a${n}`, {}])) },
  });
  expect(folder(agents(1000)).load().agents.size).toBe(1000);
  expect(folder(agents(1001)).problems()).toEqual([expect.stringContaining("more than 1000 agents")]);
});
