// What the waiting tools share: spawning only once, and the wording of a wait's result.
import { clip } from "../../base/text.ts";
import { noteForModel, reportForModel, shareOf } from "../../runs/report.ts";
import { changeCall } from "../../runs/results.ts";
import { spawn } from "../../runs/spawn.ts";
import type { Tx } from "../../runs/tx.ts";
import { type Waited, wait } from "../../runs/wait.ts";
import type { Status, Task, Wait } from "../../store/records.ts";
import { taskFor, type Wish, withheld } from "./task.ts";
import { fitted, type TreeCall } from "./tool.ts";

/** The children are recorded with the call, so however often it is resumed it spawns them once. */
export async function spawnAndWait(
  wishes: readonly Wish[],
  context: TreeCall,
  mayQueue: boolean,
): Promise<Waited | { wait: Wait }> {
  const { tx, session, run, call } = context;
  let { children } = call;
  if (!children) {
    const tasks: Task[] = [];
    for (const wish of wishes) tasks.push(await taskFor(wish, context));
    await spawn(tx, session, run, tasks, mayQueue);
    children = tasks.map(({ runId }) => runId);
    const warnings = new Set(tasks.flatMap((task) => withheld(task, context) ?? []));
    changeCall(tx, run, call.id, { children, warning: [...warnings].join(" ") || undefined });
  }
  return wait(tx, session, run, { children, all: true });
}

export async function describeWait(tx: Tx, { reports, questions, pending, cutShort }: Waited, budget = Infinity) {
  const atWork: { handle?: string; label?: string; status: Status; statusMessage?: string }[] = [];
  for (const id of pending) {
    const run = await tx.runs.find(id);
    const child = run && (await tx.sessions.get(run.session));
    const statusMessage = child ? child.latest.message : "not started yet";
    atWork.push({
      handle: child?.handle,
      label: child?.label,
      status: child?.latest.status ?? "working",
      statusMessage,
    });
  }
  return fitted(shareOf(reports, budget), (share) => ({
    results: reports.map((report) => reportForModel(report, share)),
    questions:
      questions.length > 0
        ? questions.map((asked) => noteForModel({ ...asked, text: clip(asked.text, share) }))
        : undefined,
    pending: atWork,
    note:
      cutShort &&
      `Returned early: ${cutShort}. What is still running will report by itself.${questions.length > 0 ? " Answer with subagents send." : ""}`,
  }));
}
