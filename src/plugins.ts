// The modules that a config lists under `plugins`. Each is imported once, and stays as it was until a restart.
import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { ConfigError } from "./config/error.ts";
import { pathFrom, type ReadText } from "./config/files.ts";
import { pluginPaths } from "./config/load.ts";
import type { Settings } from "./config/settings.ts";
import type { Extensions } from "./gateway.ts";
import type { Plugin } from "./library/define.ts";

const IMPORT_WITHIN_MS = 10_000;

let failures = 0;

async function importPlugin(path: string): Promise<Plugin> {
  const { reasonOf } = await import("./library/tool.ts");
  let timer: NodeJS.Timeout | undefined;
  try {
    if (!existsSync(path)) throw new Error("the file does not exist");
    // Node remembers what a URL gave, even a failure, so a mended plugin needs a new one.
    const url = `${pathToFileURL(path)}${failures > 0 ? `?attempt=${failures}` : ""}`;
    const module: { default?: Plugin } = await new Promise((resolve, reject) => {
      timer = setTimeout(reject, IMPORT_WITHIN_MS, `it took more than ${IMPORT_WITHIN_MS / 1000} s`);
      import(url).then(resolve, reject);
    });
    if (!module.default) throw new Error("it has no `export default { tools, onToolCall, onSessionEvent }`");
    return module.default;
  } catch (error) {
    throw new ConfigError([`${path}: the plugin cannot be loaded: ${reasonOf(error)}`]);
  } finally {
    clearTimeout(timer);
  }
}

export const namesOf = ({ tools = [] }: Extensions): string[] => tools.map(({ name }) => name);

export interface PluginSet {
  /** Throws `ConfigError`, which names the file. */
  load(paths: readonly string[]): Promise<Extensions>;
  /** Loads a config's plugins. It comes before the config's own load, which needs these names. */
  toolNamesOf(configFile: string, read?: ReadText): Promise<string[]>;
  /** Those that the settings list. So a reload changes plugins and settings at the same moment, or neither. */
  inForce(settings: Settings): Extensions;
}

/** `own` is what a program gives in code, and comes before every list. */
export function pluginSet(own?: Plugin): PluginSet {
  const sound = new Map<string, Plugin>();
  const byList = new Map<string, Extensions>();
  const bySettings = new WeakMap<Settings, Extensions>();

  async function load(paths: readonly string[]): Promise<Extensions> {
    if (paths.length === 0 && !own) return {};
    const { combine } = await import("./library/combine.ts");
    const plugins = new Map<string, Plugin>(own && [["createGateway", own]]);
    try {
      for (const path of new Set(paths)) plugins.set(path, sound.get(path) ?? (await importPlugin(path)));
      const extensions = combine([...plugins]);
      for (const [path, plugin] of plugins) sound.set(path, plugin);
      byList.set(paths.join("\0"), extensions);
      return extensions;
    } catch (error) {
      failures++;
      throw error;
    }
  }

  return {
    load,
    toolNamesOf: async (file, read) => namesOf(await load(pluginPaths(file, process.env, read))),
    inForce(settings) {
      const list = (): string => settings.config.plugins.map((path) => pathFrom(settings.dir, path)).join("\0");
      if (!bySettings.has(settings)) bySettings.set(settings, byList.get(list()) ?? {});
      return bySettings.get(settings) as Extensions;
    },
  };
}

/** For a command that reads its config once. The result can be spread into the options of `startGateway`. */
export const loadPlugins = (configFile: string): Promise<Extensions> => pluginSet().load(pluginPaths(configFile));
