// Brings a workflow's interpreter up to date with its transcript. One that is alive lacks only the latest results, and
// a new one is given them all.
import { read } from "../../runs/tx.ts";
import type { Entry } from "../../sessions/entries.ts";
import { AT_LINE, type Exchange, type Program, parseProgram, type Result, type Turn } from "../../workflows/script.ts";
import type { Step } from "../step.ts";

/** A page grows while its results are small, up to half an allowance, and shrinks when they are not. */
const PAGE = { first: 16, chars: 1_000_000 };

/** One that `isBehind` is from the middle of a replay: the script has not had the latest results. */
export type TakenTurn = Turn & { isBehind?: true };

export type Terms = Omit<Exchange, "results"> & { mayBeBehind: boolean };

/** The result of an `agent()` has the rest of its report as `data`. */
function resultsIn(entries: readonly Entry[]): Result[] {
  return entries.flatMap((entry): Result[] => {
    if (entry.role !== "tool") return [];
    const { callId, at, text, isError, data } = entry;
    const [id = callId, line] = callId.split(AT_LINE);
    return [{ id, at, text, isError, line, report: id.startsWith("agent") ? data : undefined }];
  });
}

export function takeTurn(
  { engine, session, run }: Step,
  window: readonly Entry[],
  { taken, room, mayBeBehind }: Terms,
  signal: AbortSignal,
): Promise<TakenTurn> {
  const { windowFrom, length } = session;
  // A script that picks its tasks by chance must pick the same ones when it is resumed.
  const { family: seed = run.id, maxAgents = 0 } = session.workflow ?? {};
  const range = (from: number, to: number) => read(engine, (tx) => tx.transcripts.range(session, from, to));
  const phases = run.script?.tally.phases.map(({ title, asked }) => ({ title, asked })) ?? [];
  const most = Math.ceil(engine.allowance / 2);
  async function program(): Promise<Program> {
    const [first] = await range(0, 1);
    const past = { agents: taken.agents, phases };
    return {
      ...parseProgram(first?.role === "user" ? first.text : ""),
      maxAgents,
      seed,
      startedAt: run.createdAt,
      past,
    };
  }

  return engine.scripts.use(run.id, { program, signal, lifetime: engine.lifetimeOf(session) }, async (interpreter) => {
    while (interpreter.next < windowFrom) {
      const size = Math.min(interpreter.page ?? PAGE.first, most);
      const to = Math.min(interpreter.next + size, windowFrom);
      const results = resultsIn(await range(interpreter.next, to));
      const { agents } = await interpreter.exchange({ results, taken, room: Math.max(room, 1) });
      interpreter.next = to;
      const chars = results.reduce((sum, { text }) => sum + text.length, 0);
      interpreter.page = chars > PAGE.chars ? Math.ceil(size / 2) : size * 2;
      // Agents that the script has asked for again, and that never started, need not wait for a long replay's end.
      if (mayBeBehind && agents.length > 0 && windowFrom - to > most)
        return { agents: room > 0 ? agents : [], tools: [], lines: [], phases, hasMore: true, isBehind: true };
    }
    const results = resultsIn(window.slice(interpreter.next - windowFrom));
    interpreter.next = length;
    return interpreter.exchange({ results, taken, room });
  });
}
