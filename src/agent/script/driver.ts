// The driver that asks a script. All that the script is told is first written into the transcript, as tool results in
// the order in which they came, so a crash or another node needs only a replay.
import { messageOf } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { neverGated } from "../../policy/tools.ts";
import { budgetOf } from "../../runs/requests/budget.ts";
import { limitsOn } from "../../runs/tree/settings-of.ts";
import { hasBadNews, settle } from "../../runs/tree/settle.ts";
import { countActive, countGranted, dropWaiting, startWaiting } from "../../runs/tree/spawn.ts";
import type { Entry } from "../../sessions/entries.ts";
import { hasGivenUp, MAX_FAILURES_IN_A_ROW, NO_TALLY, rejectionsIn, totalOf, withAsked } from "../../sessions/tally.ts";
import type { OpenCall, ScriptState } from "../../store/records/run.ts";
import { StoreError } from "../../store/store.ts";
import { SCRIPT_LIMITS, type Turn } from "../../workflows/script.ts";
import { runCalls } from "../calls/run.ts";
import type { Next, Step, Work } from "../step.ts";
import { readReports, spawnAgents } from "./agents.ts";
import { type TakenTurn, type Terms, takeTurn } from "./replay.ts";
import { judge, reply, speak } from "./speak.ts";

/** While some are in line, results that come faster than this share a turn. */
const TURN_MS = 20;

const NOT_BEGUN: ScriptState = { taken: { agents: 0, tools: 0, lines: 0 }, hasMore: true, tally: NO_TALLY };

export async function scriptDriver(step: Step): Promise<Next> {
  const { tx, session, run } = step;
  if (run.calls.length > 0) return runCalls(step, await tx.transcripts.window(session));
  const hadMail = await readReports(step);
  const { taken, hasMore, tally } = run.script ?? NOT_BEGUN;
  if (hasGivenUp(tally)) return fail(step, `${MAX_FAILURES_IN_A_ROW} agents failed with no success between them`);

  // The window begins at the script's last turn, so it holds the results that the script has not had.
  const window = await tx.transcripts.window(session);
  const active = await countActive(tx, session);
  const room = await roomFor(step, active);
  const canSpawn = room > 0 && totalOf(tally.phases).asked > taken.agents;
  // Once none is at work, there may be agents to refuse, which only a script that has had every result should ask for.
  const isUrgent = active === 0 || hasBadNews(run);
  const turn = askScript(step, window, { taken, room, mayBeBehind: !isUrgent });
  if (hasMore) return turn;
  if (canSpawn || window.some(({ role }) => role === "tool")) {
    const spokeAt = window[0]?.role === "assistant" ? window[0].at : 0;
    const isEarly = Math.abs(tx.now - spokeAt) < TURN_MS && active > limitsOn(tx.settings, session).maxChildrenPerAgent;
    return isEarly && !isUrgent ? { on: "turn", until: spokeAt + TURN_MS } : turn;
  }
  if (hadMail) return undefined;
  if (active > 0) return { on: "children", pending: active, all: false, others: [] };
  return fail(step, "its script waits for a promise that nothing will ever settle");
}

const fail = ({ tx, run }: Step, message: string): Promise<undefined> =>
  settle(tx, run, { status: "failed", message }).then(() => undefined);

/**
 * The line grows with the successes, since a script that wants only its first answer should pay for no more.
 * An agent past a budget is refused only once none is at work, since the refusal may end the script and them with it.
 */
async function roomFor({ tx, session, run }: Step, active: number): Promise<number> {
  const request = await tx.requests.get(run.request);
  const granted = (session.workflow?.maxAgents ?? 0) - (await countGranted(tx, session));
  const left = Math.min(granted, budgetOf(tx.settings, request).maxSubagents - request.subagents);
  const { maxChildrenPerAgent: cap } = limitsOn(tx.settings, session);
  const { completed, reused } = totalOf(run.script?.tally.phases ?? []);
  const free = cap + Math.min(SCRIPT_LIMITS.inLine, completed - reused) - active;
  return Math.min(free, left <= 0 && active === 0 ? Infinity : left);
}

function askScript(step: Step, window: readonly Entry[], terms: Terms): Work {
  const rejectionsHeard = rejectionsIn(step.run.script?.tally ?? NO_TALLY);
  return async (signal) => {
    try {
      const turn = await takeTurn(step, window, terms, signal);
      const calls = {
        agents: await judge(step, turn.agents),
        tools: (await judge(step, turn.tools)).map(checkedForScript),
      };
      return (next) => storeTurn(next, turn, calls, rejectionsHeard);
    } catch (error) {
      if (error instanceof StoreError) throw error;
      return signal.aborted ? undefined : (next) => fail(next, `its script failed: ${messageOf(error)}`);
    }
  };
}

/** These would give a workflow children or letters that its script knows nothing of. */
const checkedForScript = (call: OpenCall): OpenCall =>
  neverGated(call.name) ? { ...call, fault: `A script cannot call ${call.name}. It has agent() and log().` } : call;

async function storeTurn(
  step: Step,
  turn: TakenTurn,
  calls: Record<"agents" | "tools", OpenCall[]>,
  rejectionsHeard: number,
): Promise<void> {
  const { tx, session, run } = step;
  const { taken, tally } = run.script ?? NOT_BEGUN;
  const { tools, hasMore, end } = turn;
  // Agents that are not taken now are offered again at the next turn.
  const mayStart = rejectionsIn(tally) === rejectionsHeard;
  const agents = mayStart ? turn.agents : [];
  const lines = turn.lines.map(tx.core.redactContent);
  tx.runs.update(run, {
    calls: calls.tools,
    script: {
      taken: {
        agents: taken.agents + agents.length,
        tools: taken.tools + tools.length,
        lines: taken.lines + lines.length,
      },
      hasMore,
      rejectionsHeard,
      tally: withAsked(tally, turn.phases),
    },
  });
  if (!turn.isBehind) tx.sessions.update(session, { windowFrom: session.length });

  for (const text of lines)
    tx.emit("subagent.message", { sessionKey: session.key, runId: run.id, kind: "progress", text });
  if (turn.wantsNoAgents) await dropWaiting(tx, session, run);
  else if (mayStart) await startWaiting(tx, session);
  if (lines.length + agents.length + tools.length > 0) {
    const answer = await speak(step, lines.join("\n"), [...agents, ...tools]);
    if (agents.length > 0) await spawnAgents(step, answer, agents, calls.agents);
  }
  if (end) await finish(step, end);
}

async function finish(step: Step, end: NonNullable<Turn["end"]>): Promise<void> {
  const { tx, run } = step;
  if ("error" in end) return fail(step, `its script failed: ${tx.core.redact(end.error)}`);
  await reply(step, end.text);
  const { completed, failed } = totalOf(run.script?.tally.phases ?? []);
  if (completed === 0 && failed > 0) return fail(step, `no agent completed, and ${count(failed, "agent")} failed`);
  await settle(tx, run, { status: "completed" });
}
