// Every label has a few fixed values. Nothing that a person or a model names becomes one.
import { Counter, Gauge, Registry } from "prom-client";
import type { Host } from "../../chat/health.ts";
import type { Tally } from "../tally.ts";

type Reading = number | [label: string, values: Record<string, number>];

export async function metrics(host: Host, tally: Tally): Promise<Response> {
  const { lanes, config, uptimeMs } = await host.health();
  const { calls, costUsd, input, output, cacheRead, cacheWrite } = tally.usage;
  const { user, system } = process.cpuUsage();
  const byLane = (field: keyof typeof lanes.main): Reading => [
    "lane",
    { main: lanes.main[field], subagent: lanes.subagent[field] },
  ];
  const readings: [name: string, help: string, reading: Reading][] = [
    ["ramify_requests_total", "Messages and commands whose work has all ended", ["status", tally.requests]],
    ["ramify_subagents_spawned_total", "Sub-agents spawned", tally.spawned],
    ["ramify_subagent_reports_total", "Runs of sub-agents that ended with a report", ["status", tally.reports]],
    ["ramify_subagent_queued_seconds_total", "Time that those sub-agents queued", tally.queuedMs / 1000],
    ["ramify_subagent_duration_seconds_total", "Time that those sub-agents took", tally.durationMs / 1000],
    ["ramify_model_calls_total", "Model calls that were answered", calls],
    ["ramify_unpriced_model_calls_total", "Those of them whose price is unknown", tally.unpricedCalls],
    ["ramify_tool_calls_total", "Tool calls that models asked for", tally.toolCalls],
    ["ramify_tokens_total", "Tokens used", ["kind", { input, output, cache_read: cacheRead, cache_write: cacheWrite }]],
    ["ramify_cost_dollars_total", "Cost of the calls whose price is known", costUsd ?? 0],
    ["ramify_lane_running", "Runs in a slot", byLane("running")],
    ["ramify_lane_queued", "Runs that wait for a slot", byLane("queued")],
    ["ramify_lane_limit", "Slots", byLane("limit")],
    ["ramify_config_rejected", "1 while the config on disk is not the one in force", config.rejected ? 1 : 0],
    ["ramify_uptime_seconds", "Time since the gateway started", uptimeMs / 1000],
    ["process_cpu_seconds_total", "User and system CPU time", (user + system) / 1e6],
    ["process_resident_memory_bytes", "Resident memory", process.memoryUsage.rss()],
  ];

  const registry = new Registry();
  for (const [name, help, reading] of readings) {
    const options = { name, help, labelNames: typeof reading === "number" ? [] : [reading[0]], registers: [registry] };
    const metric = name.endsWith("_total") ? new Counter(options) : new Gauge(options);
    if (typeof reading === "number") metric.inc(reading);
    else for (const [label, value] of Object.entries(reading[1])) metric.labels(label).inc(value);
  }
  return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
}
