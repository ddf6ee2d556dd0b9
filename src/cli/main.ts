#!/usr/bin/env node
import { Command } from "commander";
import { Refusal } from "../base/errors.ts";
import { VERSION } from "../base/version.ts";
import { ConfigError } from "../config/error.ts";
import type { ToolNamesOf } from "../config/load.ts";

/** Only the command that was asked for is loaded, so the daemon starts without the others' code. */
const COMMANDS = new Map<string, () => Promise<(program: Command, toolNamesOf: ToolNamesOf) => void>>([
  ["gateway", async () => (await import("./gateway.ts")).gatewayCommands],
  ["init", async () => (await import("./init.ts")).initCommands],
  ["config", async () => (await import("./config.ts")).configCommands],
  ["auth", async () => (await import("./auth.ts")).authCommands],
  ["import", async () => (await import("./import.ts")).importCommands],
]);

const program = new Command("ramify")
  .description("A gateway for AI agents that delegate to sub-agents.")
  .version(VERSION);
const toolNamesOf: ToolNamesOf = async (file, read) =>
  (await import("../plugins.ts")).pluginSet().toolNamesOf(file, read);
const asked = COMMANDS.get(process.argv[2] ?? "");
for (const load of asked ? [asked] : COMMANDS.values()) (await load())(program, toolNamesOf);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Refusal || error instanceof ConfigError)) throw error;
  process.stderr.write(`${error.message}\n`);
  process.exitCode = 1;
  // A plugin may have left a timer or a connection open.
  setTimeout(process.exit, 1000).unref();
}
