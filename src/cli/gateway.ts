import type { Command } from "commander";
import { createLog, type Log } from "../base/log.ts";
import { VERSION } from "../base/version.ts";
import { locateConfig } from "../config/file/locate.ts";
import type { LiveSettings, Settings } from "../config/settings.ts";
import { watchSettings } from "../config/watch.ts";
import { startGateway } from "../gateway.ts";
import { pluginSet } from "../library/plugins.ts";
import { consoleLink } from "../server/address.ts";
import { compileForSteps } from "./engine.ts";

/** A tool that ignores its abort must not keep the process alive; its run is stored, and goes on at the next start. */
const EXIT_WITHIN_MS = 4500;

const writeLog = (line: string): void => void process.stderr.write(line);

function describe(log: Log, { defaultAgent, warnings }: Settings): void {
  log.info(`The model is ${defaultAgent.model[0]}${defaultAgent.modelReason ? `: ${defaultAgent.modelReason}` : ""}.`);
  for (const warning of warnings) log.warn(warning);
}

async function serve({ config }: { config?: string }): Promise<void> {
  const file = locateConfig(config);
  let settings: LiveSettings | undefined;
  // What the loader says holds no secret.
  const configLog = createLog(
    writeLog,
    (text) => text,
    () => settings?.current().config.logging,
  );
  const plugins = pluginSet();
  settings = await watchSettings(file, {
    toolNamesOf: plugins.toolNamesOf,
    onRejected(problems) {
      for (const problem of problems)
        configLog.error(`The edit was rejected, and the last good config stays: ${problem}`);
    },
    onApplied(applied, needsRestart) {
      configLog.info("Reloaded the config.");
      describe(configLog, applied);
      for (const key of needsRestart) configLog.warn(`The change to ${key} needs a restart.`);
    },
  });
  const { host, server, close } = await startGateway({
    settings,
    serve: true,
    writeLog,
    plugins: plugins.inForce,
    onOutdated: () => exit(1),
  });

  compileForSteps(host.bus);

  function exit(status: number): void {
    setTimeout(process.exit, EXIT_WITHIN_MS, status);
    void close().finally(() => process.exit(status));
  }

  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => {
      host.log.info("Stopping. Unfinished work goes on at the next start.");
      exit(0);
    });
  }
  host.log.info(`ramify ${VERSION} is listening on ${server?.url}, with the config ${file}.`);
  describe(host.log, settings.current());
  const chat =
    process.env.npm_lifecycle_event === "start" ? "npm run chat" : `ramify chat${config ? ` --config ${file}` : ""}`;
  host.log.info(`To talk to it, type this in another terminal: ${chat}`);
  // The link holds the token, so it is kept out of anything that may be a log.
  if (server && process.stderr.isTTY) writeLog(`\nThe console: ${consoleLink(server.url, server.token())}\n\n`);
}

export function gatewayCommands(program: Command): void {
  program
    .command("gateway")
    .description("run the daemon")
    .option("--config <file>", "the config file (default: RAMIFY_CONFIG, else ~/.ramify/config.json5)")
    .action(serve);
}
