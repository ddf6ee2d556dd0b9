// A run's model has answered. Silence must not swallow work, and a report must fit its schema: for either, the
// model is asked once more.
import { prompts } from "../prompts/prompts.ts";
import { owesWord, replyOf, reportsInPlain, reportsOf } from "../runs/report.ts";
import { hasWorkLeft } from "../runs/requests.ts";
import { isChild } from "../runs/sessions.ts";
import { settle } from "../runs/settle.ts";
import { type Entry, type NudgeReason, textOf } from "../sessions/entries.ts";
import type { Outcome } from "../store/records.ts";
import { fit } from "../tools/tree/output-schema.ts";
import { isNudge } from "./next.ts";
import type { Step } from "./step.ts";

export async function nudge({ tx, session, run }: Step, reason: NudgeReason, text: string): Promise<void> {
  await tx.append(session, run, { role: "user", source: "nudge", reason, text });
}

/** The runs whose reports would reach nobody if this run ended now. */
async function unpassed({ tx, session, run }: Step): Promise<readonly string[]> {
  if (isChild(session)) return owesWord(run) ? run.heard : [];
  if (run.replySeq !== undefined) return [];
  const request = await tx.requests.get(run.request);
  return request.shown || request.heard.length === 0 || (await hasWorkLeft(tx, request, run.id)) ? [] : request.heard;
}

export async function finish(step: Step, entries: readonly Entry[]): Promise<void> {
  const { tx, session, run } = step;
  const completed: Outcome = { status: "completed", message: run.wrapUp && `wrapped up early: ${run.wrapUp}` };
  const last = entries.at(-1);
  const isEmpty = last?.role === "assistant" && !textOf(last.parts).trim();
  const mayAsk = !run.yielded && !isEmpty && !entries.some((entry) => isNudge(entry, "final_answer"));

  if (session.outputSchema && run.parent) {
    const fitted = fit(session.outputSchema, await replyOf(tx, session, run));
    if ("json" in fitted) return settle(tx, run, completed, fitted.json);
    if (mayAsk) return nudge(step, "final_answer", prompts.misfit(fitted));
    return settle(tx, run, { status: "failed", message: `its answer does not fit outputSchema: ${fitted.fault}` });
  }
  if (isEmpty && !isChild(session) && (run.replySeq === undefined || owesWord(run))) {
    return settle(tx, run, {
      status: "failed",
      message: [completed.message, "the model's reply was empty"].filter(Boolean).join(", and "),
    });
  }
  const owed = await unpassed(step);
  if (owed.length === 0) return settle(tx, run, completed);
  if (mayAsk) return nudge(step, "final_answer", prompts.finalAnswer);
  const reports = reportsInPlain(await reportsOf(tx, owed));
  await settle(tx, run, completed, `The agent gave no answer of its own. Its sub-agents reported:\n\n${reports}`);
}
