// The demo model's next move, from the request alone.
import type { ModelRequest } from "../model.ts";
import { delegate, nested, reportLines } from "./children.ts";
import { survey } from "./survey.ts";
import { type Move, reportsIn, Turn } from "./turn.ts";

const WHO = "I am ramify's demo model: a few fixed rules, not an AI.";
const CONNECT =
  "To use a real model, set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY and start " +
  'ramify again, or set agents.defaults.model in the config, such as "ollama/qwen3".';
const BRANCH = /^Be the (\w+) (branch|leaf) of a small tree\.$/m;

function grow(turn: Turn, task: string): Move {
  const [, side, kind] = BRANCH.exec(task) ?? [];
  const below = kind === undefined ? "branch" : "leaf";
  const jobs = (kind === "leaf" ? [] : ["left", "right"]).map((each) => ({
    task: `Be the ${each} ${below} of a small tree.`,
    label: `${each} ${below}`,
  }));
  const { calls, outcomes } = delegate(turn, jobs);
  if (calls.length > 0) return calls;
  const lines = outcomes.flatMap((outcome, index) => {
    if (outcome === "refused") return [];
    return outcome === "working" ? `- The ${jobs[index]?.label} is still at work.` : reportLines(outcome);
  });
  if (kind) return nested(`The ${side} ${kind} reports in.`, lines);
  const tree = lines.length > 0 ? `, so I grew a small tree of sub-agents instead:\n\n${lines.join("\n")}\n\n` : ". ";
  return `I can't understand your message${tree}Ask me to "survey this folder" to see real files read.`;
}

/** Reports for an earlier message, whose wait was cut short by the one that has now been answered. */
function lateReports({ messages }: Turn): string[] {
  const answered = messages.findLastIndex((message) => message.role === "assistant");
  const isOwn = (handle: string): boolean =>
    messages.some(
      (message) => message.role === "tool" && message.name === "sessions_spawn" && message.text.includes(`"${handle}"`),
    );
  const reports = messages.slice(answered + 1).flatMap(reportsIn);
  return reports.some(({ handle }) => isOwn(handle)) ? [] : reports.map(reportLines);
}

export function nextMove(request: Pick<ModelRequest, "messages" | "tools">): Move {
  const turn = new Turn(request);
  const task = turn.task?.text ?? "";
  const move = survey(turn, task) ?? grow(turn, task);
  if (typeof move !== "string") return move;
  if (turn.task?.source === "parent") return move;
  const late = lateReports(turn);
  return late.length > 0 ? `From an earlier message:\n\n${late.join("\n")}` : `${WHO}\n\n${move}\n\n${CONNECT}`;
}
