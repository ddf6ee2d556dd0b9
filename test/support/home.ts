// A scratch folder with a config that points at the scripted model.
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const MAIN = "agent:main:main";
export const TOKEN = "test-token-0123456789abcdef";

export const defaults = (settings) => ({ agents: { defaults: settings } });
export const subagents = (settings) => defaults({ subagents: settings });

const isPlain = (value) => value?.constructor === Object;

export function merge(...layers) {
  const merged = {};
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    merged[key] = isPlain(value) && isPlain(merged[key]) ? merge(merged[key], value) : value;
  }
  return merged;
}

export function makeHome({ modelUrl, config, files = {} }) {
  const dir = mkdtempSync(join(tmpdir(), "ramify-test-"));
  const base = {
    gateway: { port: 0, auth: { token: TOKEN } },
    models: {
      providers: {
        mock: {
          api: "openai-completions",
          baseUrl: modelUrl,
          apiKey: "config-key",
          models: [{ id: "scripted", contextWindow: 200_000 }],
        },
      },
    },
    agents: { defaults: { model: "mock/scripted" } },
  };
  const home = {
    dir,
    configFile: join(dir, "config.json5"),
    path: (name) => join(dir, name),
    /** Saves as editors do, by renaming a new file into place. */
    write(name, content) {
      mkdirSync(dirname(home.path(name)), { recursive: true });
      writeFileSync(home.path("next.tmp"), typeof content === "string" ? content : JSON.stringify(content, null, 2), {
        mode: 0o600,
      });
      renameSync(home.path("next.tmp"), home.path(name));
    },
    /** The first config, with `change` laid over it. */
    writeConfig: (change) => home.write("config.json5", merge(base, config, change)),
    remove: () => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }),
  };
  mkdirSync(home.path("workspace"));
  for (const [name, content] of Object.entries(files)) home.write(name, content);
  home.writeConfig();
  return home;
}
