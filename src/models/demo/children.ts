// Hands out jobs and gathers their reports, in as many waves as the child cap makes necessary.
import { parseObject } from "../json.ts";
import { type Call, type Report, reportsIn, type Turn } from "./turn.ts";

export interface Job {
  task: string;
  label: string;
}

/** The default child cap. A lower one shows itself in refusals. */
const WAVE = 5;
const WAIT: Call = { name: "subagents", args: { action: "wait", mode: "all", timeoutSeconds: 60 } };

const spawn = ({ task, label }: Job): Call => ({ name: "sessions_spawn", args: { task, label } });

/** The calls to make next or, when there are none, each job's outcome so far. */
export function delegate(turn: Turn, jobs: Job[]): { calls: Call[]; outcomes: (Report | "working" | "refused")[] } {
  const reports = new Map(turn.messages.flatMap(reportsIn).map((report) => [report.handle, report]));
  const lastReport = turn.messages.findLastIndex((message) => reportsIn(message).length > 0);
  const states = jobs.map((job) => {
    const result = turn.resultOf(spawn(job));
    if (!result) return "ready";
    if (!result.isError) return reports.get(String(parseObject(result.text)?.handle)) ?? "working";
    const placeFreed = result.text.includes("maxChildrenPerAgent") && turn.messages.indexOf(result) < lastReport;
    return placeFreed ? "ready" : "refused";
  });
  const outcomes = states.map((state) => (state === "ready" ? "refused" : state));
  if (states.includes("working")) {
    // Without a wait the turn ends, and the reports come as announces.
    const canWait = turn.has(WAIT.name) && !turn.resultOf(WAIT)?.isError;
    return { calls: canWait ? [WAIT] : [], outcomes };
  }
  const ready = turn.has("sessions_spawn") ? jobs.filter((_, index) => states[index] === "ready") : [];
  return { calls: ready.slice(0, WAVE).map(spawn), outcomes };
}

/** A child's answer is a Markdown list, so its parent only has to indent it. */
export const reportLines = ({ label, handle, status, text }: Report): string =>
  status === "completed" ? text : `- ${label || handle}: ${status}`;

export const nested = (first: string, below: readonly string[]): string =>
  [`- ${first}`, ...below.map((lines) => lines.replace(/^/gm, "  "))].join("\n");
