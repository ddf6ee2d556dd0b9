// `agent()` is spawn, and its result is a report taken from the inbox. It is judged as a call of sessions_spawn.
import assert from "node:assert";
import { createHash } from "node:crypto";
import { Refusal } from "../../base/errors.ts";
import { brief, count } from "../../base/text.ts";
import { isObject } from "../../config/file/tree.ts";
import { trayOf } from "../../runs/tree/kinds.ts";
import { decline, take } from "../../runs/tree/mail.ts";
import { countEnding } from "../../runs/tree/settle.ts";
import { checkTotals, countGranted, spawn } from "../../runs/tree/spawn.ts";
import { findChild } from "../../runs/views/targets.ts";
import type { Json } from "../../sessions/entries.ts";
import type { Task } from "../../store/records/mail.ts";
import type { OpenCall, Parent, Report } from "../../store/records/run.ts";
import { StoreError } from "../../store/store.ts";
import { parseArgs } from "../../tools/arguments.ts";
import { argumentsOf } from "../../tools/resolve/resolve.ts";
import { spawnSchema } from "../../tools/tree/sessions-spawn.ts";
import { type SpawnRequest, taskFor } from "../../tools/tree/task.ts";
import type { TreeCall } from "../../tools/tree/tool.ts";
import type { Turn } from "../../workflows/script.ts";
import { planCalls } from "../calls/plan.ts";
import type { Step } from "../step.ts";
import { toolsetOf } from "../toolset.ts";

const LETTERS_AT_ONCE = 64;
const MAX_CAUSE_CHARS = 1000;
/** A workflow that fails passes up the reports of its first few children. Resuming it gives them all. */
const REPORTS_TO_PASS_UP = 5;

type Asked = Turn["agents"][number];
type Origin = NonNullable<Parent["call"]>;

/** A child's run is named for the call that asked for it. */
const runIdFor = ({ run }: Step, call: string): string => `${run.id}.${call}`;
const callOf = (runId: string): string => runId.slice(runId.lastIndexOf(".") + 1);

async function addResult({ tx, session, run }: Step, callId: string, text: string, isError: boolean, data?: Json) {
  await tx.append(session, run, {
    role: "tool",
    callId,
    name: "sessions_spawn",
    text,
    isError: isError || undefined,
    data,
  });
}

function addReport(step: Step, callId: string, report: Report): Promise<void> {
  const { handle, label, sessionKey, status, statusMessage, text, isJson, evidence, changes } = report;
  if (status !== "completed")
    return addResult(step, callId, brief(`${label ?? handle} ${status}: ${statusMessage}`, MAX_CAUSE_CHARS), true, {
      handle,
      sessionKey,
    });
  const facts = { handle, sessionKey, isJson, evidence, changes };
  return addResult(step, callId, text, false, facts as unknown as Json);
}

/** Says whether there was any mail. A script cannot answer a question, so its children use their own judgement. */
export async function readReports(step: Step): Promise<boolean> {
  const { tx, session, run } = step;
  const mail = session.spawned > 0 ? await tx.inbox.unread(trayOf(run), LETTERS_AT_ONCE) : [];
  for (const letter of mail) {
    const call = letter.kind === "report" ? callOf(letter.report.runId) : undefined;
    const isKept = !call || Number(call.split("-")[1]) <= REPORTS_TO_PASS_UP;
    await (isKept ? take(tx, session, run, [letter]) : tx.inbox.remove([letter]));
    if (call && letter.kind === "report") await addReport(step, call, letter.report);
  }
  await decline(tx, run);
  return mail.length > 0;
}

/** Each is started, reused or refused. `calls` are the same agents, as hooks have judged them. */
export async function spawnAgents(
  step: Step,
  answer: TreeCall["answer"],
  agents: readonly Asked[],
  calls: readonly OpenCall[],
): Promise<void> {
  const { tx, session, run } = step;
  const { maxAgents = 0 } = session.workflow ?? {};
  const left = maxAgents - (await countGranted(tx, session));
  const tasks: Task[] = [];
  const toolset = toolsetOf(step, answer.model);
  const around = {
    ...step,
    answer,
    interruptedBy: undefined,
    tools: toolset.specs,
    toolNames: [...toolset.tools.keys()],
  };
  for (const [index, asked] of agents.entries()) {
    const call = { ...asked, ...calls[index] };
    try {
      const [action] = planCalls([call], toolset, tx.now);
      if (action?.do === "answer") throw new Refusal(action.result.text);
      const wanted = parseArgs(spawnSchema, argumentsOf(call));
      if (wanted.fork || wanted.thread) throw new Refusal("A workflow's agents cannot have fork or thread.");
      const origin = await originOf(step, asked, wanted);
      if (await reuse(step, asked, origin)) continue;
      if (tasks.length >= left)
        throw new Refusal(`This workflow may start ${count(maxAgents, "agent")}. Resume it with a higher maxAgents.`);
      const task = await taskFor(wanted, { ...around, call }, runIdFor(step, asked.id));
      await checkTotals(tx, session, run, 1, tasks.length);
      tasks.push({ ...task, parent: { ...task.parent, call: origin } });
    } catch (error) {
      if (!(error instanceof Refusal) || error instanceof StoreError) throw error;
      countEnding(tx, run, { phase: asked.phase, status: "failed", name: asked.id, cause: error.message });
      await addResult(step, asked.id, error.message, true);
    }
  }
  if (tasks.length > 0) await spawn(tx, session, run, tasks, true);
}

/** Says whether a workflow that this one resumes had such a child, whose report the script then gets. */
async function reuse(step: Step, { id }: Asked, { phase, signature, generation }: Origin): Promise<boolean> {
  const { tx, session, run } = step;
  const earlier = session.workflow?.family === run.id ? undefined : await tx.runs.reusable(signature, generation);
  const { parent } = earlier?.purpose ?? {};
  if (!earlier?.end?.report || !parent?.call) return false;
  const { report } = earlier.end;
  tx.runs.change(earlier, "purpose", { parent: { ...parent, call: { ...parent.call, generation } } });
  countEnding(tx, run, { phase, status: "completed", name: report.handle, isReused: true });
  // Its handle means another child here.
  await addReport(step, id, { ...report, handle: report.sessionKey });
  return true;
}

/** In a signature the order of options does not count, nor the name by which another child goes. */
async function originOf({ tx, session }: Step, { phase }: Asked, wanted: SpawnRequest): Promise<Origin> {
  assert(session.workflow, "a script drives only a workflow");
  const { family, generation } = session.workflow;
  const workspaceOf = wanted.workspaceOf && (await findChild(tx, session, wanted.workspaceOf)).key;
  const sorted = (_: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  const canonical = JSON.stringify([family, { ...wanted, workspaceOf }], sorted);
  const hash = createHash("sha256").update(canonical).digest("base64url").slice(0, 27);
  // With the family's start in front, its children lie together in the index, and a commit writes fewer pages.
  return { phase, signature: family.slice(0, 13) + hash, generation };
}
