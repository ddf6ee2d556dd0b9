import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { ConfigError, loadSettings } from "../../src/config/load.ts";

/** A temporary folder with a config.json5 and `files`. Anything but text or bytes is written as JSON. */
export function folder(config: unknown = {}, files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "ramify été ")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const path = (name) => join(dir, name);
  const file = path("config.json5");
  function write(name, content) {
    mkdirSync(dirname(path(name)), { recursive: true });
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(path(name), isRaw ? content : JSON.stringify(content, null, 2));
  }
  for (const [name, content] of Object.entries({ "config.json5": config, ...files })) write(name, content);
  const load = (options = {}) => loadSettings(file, { env: {}, ...options });
  const local = (lines) => lines.map((line) => line.replaceAll(`${dir}/`, ""));

  return {
    dir,
    file,
    path,
    write,
    load,
    read: (name = "config.json5") => readFileSync(path(name), "utf8"),
    mode: (name) => statSync(path(name)).mode & 0o777,
    warnings: (options = {}) => local(load(options).warnings),
    problems(options = {}) {
      try {
        load(options);
        return [];
      } catch (error) {
        if (error instanceof ConfigError) return local(error.problems);
        throw error;
      }
    },
  };
}

/** An auth file with these keys. A profile's provider is the start of its id. */
export const keys = (byId: Record<string, string>) => ({
  version: 1,
  profiles: Object.fromEntries(
    Object.entries(byId).map(([id, key]) => [id, { type: "api_key", provider: id.split(":")[0], key }]),
  ),
});
