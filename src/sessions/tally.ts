// The gateway's own count of a workflow's children. It is kept as they end, so no script can hide a failure.
import { brief, count, figure } from "../base/text.ts";

const MAX_CAUSES = 5;
const MAX_CAUSE_CHARS = 300;
const BAR_CELLS = 20;
export const MAX_FAILURES_IN_A_ROW = 10;

/** Those that were asked for and have not ended are at work, or have yet to start. */
export interface Phase {
  /** It is "" before a script's first `phase()`. */
  title: string;
  asked: number;
  /** Those that were reused are among them. */
  completed: number;
  reused: number;
  failed: number;
  cancelled: number;
}

export interface Tally {
  phases: readonly Phase[];
  /** The first few, each with the first child that failed of it. */
  causes: readonly { text: string; first: string; times: number }[];
  /** Once it has reached the limit, no later success lowers it. */
  failuresInARow: number;
}

export interface Ending {
  phase: string;
  status: "completed" | "failed" | "cancelled";
  name: string;
  cause?: string;
  isReused?: boolean;
}

export const NO_TALLY: Tally = { phases: [], causes: [], failuresInARow: 0 };
const NO_PHASE: Phase = { title: "", asked: 0, completed: 0, reused: 0, failed: 0, cancelled: 0 };

export const withAsked = (tally: Tally, phases: readonly Pick<Phase, "title" | "asked">[]): Tally => ({
  ...tally,
  phases: phases.map((phase) => ({
    ...NO_PHASE,
    ...tally.phases.find(({ title }) => title === phase.title),
    ...phase,
  })),
});

export function withEnding(tally: Tally, { phase, status, name, cause, isReused }: Ending): Tally {
  const phases = tally.phases.map((each) =>
    each.title === phase ? { ...each, [status]: each[status] + 1, reused: each.reused + (isReused ? 1 : 0) } : each,
  );
  if (status === "cancelled") return { ...tally, phases };
  if (status === "completed") return { ...tally, phases, failuresInARow: hasGivenUp(tally) ? tally.failuresInARow : 0 };

  const text = brief(cause ?? "no cause was given", MAX_CAUSE_CHARS);
  const causes = tally.causes.some((known) => known.text === text)
    ? tally.causes.map((known) => (known.text === text ? { ...known, times: known.times + 1 } : known))
    : [...tally.causes, { text, first: name, times: 1 }].slice(0, MAX_CAUSES);
  return { phases, causes, failuresInARow: tally.failuresInARow + 1 };
}

export const hasGivenUp = ({ failuresInARow }: Tally): boolean => failuresInARow >= MAX_FAILURES_IN_A_ROW;

export const totalOf = (phases: readonly Phase[]): Phase =>
  phases.reduce(
    (sum, { asked, completed, reused, failed, cancelled }) => ({
      title: "",
      asked: sum.asked + asked,
      completed: sum.completed + completed,
      reused: sum.reused + reused,
      failed: sum.failed + failed,
      cancelled: sum.cancelled + cancelled,
    }),
    NO_PHASE,
  );

/** The calls of `agent()` that reject. */
export function rejectionsIn({ phases }: Tally): number {
  const { failed, cancelled } = totalOf(phases);
  return failed + cancelled;
}

const endedOf = ({ completed, failed, cancelled }: Phase): number => completed + failed + cancelled;

/** Such as "Review 180/200, 2 failed". */
export function phaseText(phase: Phase): string {
  const { title, asked, completed, failed, cancelled } = phase;
  const troubles = [failed > 0 && `${figure(failed)} failed`, cancelled > 0 && `${figure(cancelled)} cancelled`];
  const done = asked > 0 || !title ? `${figure(completed)}/${figure(asked)}` : "";
  return [`${title} ${done}`.trim(), ...troubles].filter(Boolean).join(", ");
}

function barOf(phase: Phase): string {
  const full = Math.floor((BAR_CELLS * endedOf(phase)) / Math.max(phase.asked, 1));
  return "█".repeat(full).padEnd(BAR_CELLS, "░");
}

export const causeLines = ({ causes }: Tally): string[] =>
  causes.map(({ text, first, times }) => `${first}${times > 1 ? ` and ${figure(times - 1)} more` : ""}: ${text}`);

/** A bar for each phase, and then the failures. */
export const tallyLines = (tally: Tally): string[] => [
  ...tally.phases.map((phase) => `${barOf(phase)} ${phaseText(phase)}`),
  ...causeLines(tally).map((line) => `✗ ${line}`),
];

/** For a workflow that has ended, so that what did not start never will. */
export function tallyText(tally: Tally): string {
  const total = totalOf(tally.phases);
  const { asked, completed, reused, failed, cancelled } = total;
  const unstarted = asked - endedOf(total);
  const counts = [
    `${figure(completed)} completed${reused > 0 ? ` (${figure(reused)} reused)` : ""}`,
    `${figure(failed)} failed`,
    `${figure(cancelled + unstarted)} cancelled${unstarted > 0 ? ` (${figure(unstarted)} never started)` : ""}`,
  ];
  const untold = failed - tally.causes.reduce((sum, { times }) => sum + times, 0);
  const causes = [...causeLines(tally), ...(untold > 0 ? [`${figure(untold)} for other causes`] : [])];
  return `${count(asked, "agent")}: ${counts.join(", ")}.${failed > 0 ? ` Failed: ${causes.join("; ")}` : ""}`;
}
