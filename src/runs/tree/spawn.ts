// Spawn. Caps and budgets are checked in the transaction that makes the child, so calls made at once cannot pass them.
import { Refusal } from "../../base/errors.ts";
import { brief, count } from "../../base/text.ts";
import type { SubagentSettings } from "../../config/settings.ts";
import { depthCap } from "../../policy/tools.ts";
import { handleFor } from "../../sessions/handles.ts";
import { subagentKey } from "../../sessions/keys.ts";
import type { Task } from "../../store/records/mail.ts";
import type { Run } from "../../store/records/run.ts";
import type { Session } from "../../store/records/session.ts";
import { budgetOf } from "../requests/budget.ts";
import type { Tx } from "../tx.ts";
import { addSession, nameOf } from "./sessions.ts";
import { openRun } from "./state.ts";

const limitsOf = ({ settings }: Tx, { agentId }: Session): SubagentSettings =>
  (settings.agents.get(agentId) ?? settings.defaultAgent).subagents;

/** Children at work, and tasks that wait their turn. */
export const countActive = async (tx: Tx, { key, spawned }: Session): Promise<number> =>
  spawned === 0 ? 0 : (await tx.runs.countLiveChildren(key)) + (await tx.tasks.countOf(key));

/** All that it has ever started, and tasks that wait their turn. */
export const countGranted = async (tx: Tx, { key, spawned }: Session): Promise<number> =>
  spawned + (await tx.tasks.countOf(key));

export function checkChildCap(tx: Tx, parent: Session, active: number): void {
  if (active < limitsOf(tx, parent).maxChildrenPerAgent) return;
  throw new Refusal(
    `Refused: ${count(active, "child is", "children are")} active (maxChildrenPerAgent). Wait for one with subagents, or do this part yourself.`,
    "LIMIT",
  );
}

/** Refuses `more` sub-agents if they are past a total. `pending` are those that are about to be spawned with them. */
export async function checkTotals(tx: Tx, parent: Session, run: Run, more: number, pending = 0): Promise<void> {
  const check = (key: string, whose: string, used: number, limit: number): void => {
    if (used + pending + more <= limit) return;
    throw new Refusal(
      `Refused: ${whose} has used ${used + pending} of its ${count(limit, "sub-agent")} (${key}). Do the rest yourself.`,
      "LIMIT",
    );
  };
  const { maxTotalPerSession } = limitsOf(tx, parent);
  if (maxTotalPerSession !== undefined) {
    const granted = (await countGranted(tx, parent)) - parent.spawnedBeforeReset;
    check("maxTotalPerSession", "this session", granted, maxTotalPerSession);
  }
  const request = await tx.requests.get(run.request);
  check("maxSubagents", "this message", request.subagents, budgetOf(tx.settings, request).maxSubagents);
}

/** Grants all of `tasks` or none. Past the child cap they wait their turn if `mayQueue`, and are refused if not. */
export async function spawn(
  tx: Tx,
  parent: Session,
  run: Run,
  tasks: readonly Task[],
  mayQueue: boolean,
): Promise<Session[]> {
  const { maxChildrenPerAgent } = limitsOf(tx, parent);
  const active = await countActive(tx, parent);
  if (!mayQueue) checkChildCap(tx, parent, active);
  await checkTotals(tx, parent, run, tasks.length);
  const request = await tx.requests.get(run.request);
  tx.requests.update(request, { subagents: request.subagents + tasks.length });

  const started: Session[] = [];
  for (const task of tasks) {
    if (active + started.length < maxChildrenPerAgent) started.push(await start(tx, parent, task));
    else await tx.tasks.add(task);
  }
  return started;
}

/** Starts as many of a parent's waiting tasks as it now has room for. */
export async function startWaiting(tx: Tx, parent: Session): Promise<void> {
  let task = await tx.tasks.next(parent.key);
  let room = task ? limitsOf(tx, parent).maxChildrenPerAgent - (await tx.runs.countLiveChildren(parent.key)) : 0;
  while (task && room > 0) {
    await tx.tasks.remove([task]);
    await start(tx, parent, task);
    task = --room > 0 ? await tx.tasks.next(parent.key) : undefined;
  }
}

/** For a sub-agent that wants no more. A workflow gives back to the budget what it took ahead. */
export async function dropWaiting(tx: Tx, parent: Session, run: Run): Promise<void> {
  const dropped = await tx.tasks.discard(parent.key);
  if (!parent.workflow) return;
  const request = await tx.requests.get(run.request);
  tx.requests.update(request, { subagents: request.subagents - dropped });
}

async function start(tx: Tx, parent: Session, task: Task): Promise<Session> {
  const { runId, setup, fork } = task;
  const { agentId, label, lineage } = setup;
  tx.sessions.update(parent, { spawned: parent.spawned + 1 });
  const depth = lineage.length - 1;
  const key = subagentKey(agentId, tx.core.clock.uuid());
  const handle = handleFor(parent.key, parent.spawned);
  const number = parent.path ? `${parent.path}.${parent.spawned}` : `${parent.spawned}`;
  const summary = setup.workflow ? "A workflow" : brief(task.text.slice(0, 1000), 120);
  const child = addSession(tx, setup, {
    key,
    root: parent.root,
    ancestors: [...parent.ancestors, { key: parent.key, name: nameOf(parent) }],
    path: number,
    handle,
    task: summary,
    subagentRole: depth < depthCap(tx.settings, lineage) ? "orchestrator" : "leaf",
  });
  const role = lineage.at(-1)?.role;
  tx.emit("subagent.spawned", {
    sessionKey: key,
    runId,
    parentKey: parent.key,
    agentId,
    depth,
    number,
    handle,
    label,
    role,
    task: summary,
    isWorkflow: setup.workflow && true,
    phase: task.parent.call?.phase,
  });

  if (fork) await tx.transcripts.fork(parent, fork, child);
  // A provider's signatures are for the prompt that it saw, and the child's is another.
  tx.sessions.update(child, { unsignedBefore: child.length });
  const run = await openRun(
    tx,
    child,
    { id: runId, request: task.request, createdAt: task.createdAt },
    { parent: task.parent },
  );
  await tx.append(child, run, { role: "user", source: "parent", text: task.text });
  return child;
}
