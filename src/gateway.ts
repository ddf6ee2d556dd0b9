// Wires the parts together. It is the only module that knows them all.

import { setMaxListeners } from "node:events";
import { lifetimes } from "./agent/lifetimes.ts";
import type { Engine } from "./agent/step.ts";
import { startWorkers, wakeUnfinished } from "./agent/workers.ts";
import { auditConfigChanges } from "./audit/config-changes.ts";
import { type Clock, systemClock } from "./base/clock.ts";
import { messageOf, type Refusal } from "./base/errors.ts";
import { createLog, type Log } from "./base/log.ts";
import { VERSION } from "./base/version.ts";
import { type Channels, startChannels } from "./channels/channels.ts";
import type { Host } from "./chat/health.ts";
import type { LiveSettings, Settings } from "./config/settings.ts";
import { needsRestart } from "./config/watch.ts";
import { localScheduler } from "./lanes/local.ts";
import { ModelLimits } from "./limits/limits.ts";
import { createModelClient } from "./models/call.ts";
import { withinWindows } from "./models/local/windows.ts";
import { pool } from "./pool/pool.ts";
import { localBus, tapped } from "./runs/bus.ts";
import type { SessionEvent } from "./runs/events.ts";
import { followReplies } from "./runs/replies.ts";
import { tryAllHeld } from "./runs/requests/holds.ts";
import { finishStops, keepRetention } from "./runs/stopping/upkeep.ts";
import { ALLOWANCE } from "./runs/tx.ts";
import { startSchedules } from "./schedules/start.ts";
import { listen } from "./server/server.ts";
import { ensureToken, hidingToken } from "./server/token.ts";
import { SPEND } from "./spending/enforce.ts";
import { openSqlite } from "./store/sqlite/open.ts";
import { transcriptCache } from "./store/tables/transcripts.ts";
import { builtInTools } from "./tools/builtins.ts";
import { startMcp } from "./tools/mcp/servers.ts";
import type { Tool } from "./tools/tool.ts";
import { schemaChecks } from "./tools/tree/output-schema.ts";
import { keepWorktrees } from "./tools/worktree/upkeep.ts";
import { threadedInterpreters } from "./workflows/interpreters.ts";

/** What plugins add. */
export interface Extensions extends Pick<Engine, "onToolCall"> {
  tools?: readonly Tool[];
  /** Hears the events that this gateway commits, so one node of a cluster hears each. It must not throw. */
  onSessionEvent?(event: SessionEvent, log: Log): void;
}

export interface GatewayOptions extends Extensions {
  /** The gateway closes them when it stops. */
  settings: LiveSettings;
  /** Whether to open the port and the channels, and to fire schedules. */
  serve: boolean;
  writeLog(line: string): void;
  /** In place of fixed extensions, for those that change with the settings. */
  plugins?(settings: Settings): Extensions;
  clock?: Clock;
  /** It is closing by itself, because a newer ramify has migrated its cluster's database. */
  onOutdated?(reason: Refusal): void;
}

export interface RunningGateway {
  host: Host;
  /** Present when it serves. */
  server?: { url: string; token(): string };
  /** Leaves nothing running. Unfinished work goes on at the next start. */
  close(): Promise<void>;
}

const wantsTraces = (env: NodeJS.ProcessEnv): boolean =>
  Boolean(env.OTEL_EXPORTER_OTLP_ENDPOINT || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) &&
  env.OTEL_SDK_DISABLED?.toLowerCase() !== "true" &&
  env.OTEL_TRACES_EXPORTER !== "none";

export async function startGateway({
  settings: given,
  serve,
  writeLog,
  plugins,
  clock = systemClock,
  onOutdated,
  ...fixed
}: GatewayOptions): Promise<RunningGateway> {
  const parts: { close(): unknown }[] = [given];
  const own = <Part extends { close(): unknown }>(part: Part): Part => {
    parts.push(part);
    return part;
  };
  let closing: Promise<void> | undefined;
  const leaving = new AbortController();
  setMaxListeners(0, leaving.signal);
  async function closeAll(): Promise<void> {
    leaving.abort();
    for (const part of parts.reverse()) await part.close();
  }
  const close = (): Promise<void> => (closing ??= closeAll());

  try {
    const startedAt = clock.now();
    let token = "";
    const settings = hidingToken(given, () => token);
    const atStart = settings.current();
    const redact = (text: string): string => settings.current().redact(text);
    const log = createLog(writeLog, redact, () => settings.current().config.logging);
    const local = localBus((error) => log.error(`An event's listener failed: ${messageOf(error)}`));
    const { url } = settings.current().config.store;
    const cluster = url
      ? await (await import("./cluster/cluster.ts")).joinCluster(url, {
          settings,
          clock,
          log,
          local,
          own,
          token: () => token,
        })
      : undefined;
    const store = cluster?.store ?? own(await openSqlite(settings.current().stateDir, log.info));
    const scheduler = cluster?.scheduler ?? own(localScheduler(settings, clock));
    const bus = cluster?.bus ?? local;
    const mcp = own(startMcp(settings, log));
    const added = (): Extensions => plugins?.(settings.current()) ?? fixed;
    let listed: { added: Extensions; served: readonly Tool[]; all: readonly Tool[] } | undefined;

    const windows = own(withinWindows(own(createModelClient(log.warn)).call, clock, log.warn));
    let channels: Channels | undefined;

    const host: Host = {
      settings,
      store,
      scheduler,
      clock,
      log,
      redact,
      redactContent: (text) => settings.current().redactContent(text),
      startedAt,
      lifetimeOf: lifetimes({ bus, closing: leaving.signal }),
      allowance: ALLOWANCE,
      closing: leaving.signal,
      schemas: schemaChecks,
      scripts: own(threadedInterpreters()),
      get onToolCall() {
        return added().onToolCall;
      },
      bus: tapped(bus, (event) => added().onSessionEvent?.(event, log)),
      transcripts: transcriptCache(),
      replies: followReplies(bus),
      limits: new ModelLimits(clock),
      callModel: windows.call,
      windowOf: (model) => windows.of(model).tokens,
      tools: {
        ready: mcp.ready,
        list() {
          if (listed?.added !== added() || listed.served !== mcp.tools()) {
            const all = [...builtInTools, ...(added().tools ?? []), ...mcp.tools()];
            listed = { added: added(), served: mcp.tools(), all };
          }
          return listed.all;
        },
      },
      health: async () => ({
        ok: store.damage() === undefined,
        damage: store.damage(),
        version: VERSION,
        uptimeMs: clock.now() - startedAt,
        model: settings.current().defaultAgent.model[0],
        config: {
          rejected: settings.rejected(),
          warnings: settings.current().warnings,
          needsRestart: needsRestart(atStart, settings.current()),
        },
        lanes: await scheduler.load(),
        channels: (await channels?.health()) ?? {},
        nodes: cluster?.nodes(),
        models: host.limits.health(),
        mcp: mcp.health(),
      }),
    };

    if (wantsTraces(process.env))
      host.tracer = own((await import("./traces/traces.ts")).startTraces(host, cluster?.hold)).tracer;

    let server: RunningGateway["server"];
    if (serve) {
      const takeToken = (): void => {
        token = ensureToken(settings.current());
      };
      takeToken();
      settings.onChange(takeToken);
      server = { url: own(await listen(host, () => token)).url, token: () => token };
    }
    own(auditConfigChanges(host));
    own(pool);
    own(startWorkers(host));
    const stops = own(finishStops(host));
    const giveUp = (reason: Refusal): void => {
      log.error(`Stopping. ${reason.message}`);
      onOutdated?.(reason);
      void close();
    };
    if (cluster) own(cluster.sweep(host, stops, giveUp));
    else await Promise.all([wakeUnfinished(host), stops.resumeStops(0)]);
    // A cap may have been raised while no gateway ran.
    await tryAllHeld(host, SPEND);
    const retention = keepRetention(host);
    own({ close: () => retention });
    const worktrees = keepWorktrees(host);
    own({ close: () => worktrees });
    if (serve) channels = own(startChannels(host, cluster?.hold));
    if (serve) own(await startSchedules(host));
    return { host, server, close };
  } catch (error) {
    await close();
    throw error;
  }
}
