import type { Command } from "commander";
import { count, duration } from "../base/text.ts";
import { healthLines } from "../chat/health.ts";
import { consoleLink } from "../server/address.ts";
import { flagged, print } from "./config-file.ts";
import { type RemoteOptions, remoteCommand, withGateway } from "./remote.ts";

export function statusCommands(program: Command): void {
  remoteCommand(program, "status", "show whether the gateway runs, its load and any trouble").action(
    (options: RemoteOptions) =>
      withGateway(options, async ({ client, url }) => {
        const health = await client.request("health", {});
        const { approvals } = await client.request("approvals.list", {});
        print(options, { url, ...health, approvalsWaiting: approvals.length }, [
          `ramify ${health.version} is running at ${url}, up ${duration(health.uptimeMs)}.`,
          `Model: ${health.model}`,
          ...(approvals.length > 0 ? [`Waiting for a person: ${count(approvals.length, "approval")}`] : []),
          ...healthLines(health),
          ...flagged(health.config.warnings),
        ]);
        if (health.config.rejected) process.exitCode = 1;
      }),
  );
}

export function consoleCommands(program: Command): void {
  remoteCommand(program, "console", "print the link that logs in to the web console").action((options: RemoteOptions) =>
    withGateway(options, async ({ url, token }) => {
      const link = consoleLink(url, token);
      print(options, { link }, [link]);
    }),
  );
}
