// One attempt at the model call that is due. A failed attempt is stored like any other step, so retries survive a
// restart, count against the budget, and hold no slot while they wait.
import { messageOf } from "../base/errors.ts";
import { type Attempt, attemptsFor, NO_TROUBLE, planAttempt, restAfter, restKey } from "../models/attempts.ts";
import type { ModelFault, ModelRequest, ModelResult } from "../models/model.ts";
import { charge } from "../runs/budget.ts";
import { senderRulesOf } from "../runs/send.ts";
import { settle } from "../runs/settle.ts";
import { callsOf, type Entry, type ToolCall, textOf } from "../sessions/entries.ts";
import { visible } from "../sessions/silence.ts";
import type { Gate, OpenCall, Wait } from "../store/records.ts";
import { parseArguments } from "./calls.ts";
import { compaction, shownOf } from "./compact.ts";
import { kitFor } from "./kit.ts";
import type { Step, Work } from "./step.ts";
import { replyStream } from "./stream.ts";

const MAX_OVERFLOWS = 4;

type Prompt = Pick<ModelRequest, "system" | "messages" | "tools" | "plainMessages">;

export async function askModel(step: Step, window: readonly Entry[]): Promise<Work | Wait | undefined> {
  const { engine, tx, session, run, agent } = step;
  const chain = session.model ?? agent.model;
  const attempts = attemptsFor(tx.settings, agent, chain, tx.now);
  const plan = planAttempt(attempts, run.trouble ?? NO_TROUBLE, {
    rests: engine.rests,
    now: tx.now,
    random: engine.clock.random,
  });
  if (plan.do === "wait") {
    tx.runs.update(run, { trouble: plan.trouble });
    return { on: "retry", until: plan.trouble.retryAt };
  }
  if (plan.do === "fail") {
    const message =
      plan.message || `agent ${agent.id} has no credential for ${chain.join(" or ")}; add one with "ramify auth add"`;
    await settle(tx, run, { status: "failed", message });
    return undefined;
  }

  const { attempt } = plan;
  const kit = kitFor(tx.settings, engine.tools.list(), session, {
    model: attempt.model.ref,
    senderRules: senderRulesOf(tx.settings, session, run),
  });
  const summary = compaction(step, window, attempt.model, kit.tokens);
  const messages = shownOf(window);
  const prompt: Prompt = summary?.prompt ?? {
    system: kit.system,
    messages,
    tools: run.wrapUp ? [] : kit.specs,
    plainMessages: session.plainUpTo > 0 ? messages.findLastIndex(({ seq }) => seq < session.plainUpTo) + 1 : 0,
  };
  const last = messages.at(-1);
  const firstByteMs =
    last?.role === "user" && last.source === "announce" ? agent.subagents.announceTimeoutMs : undefined;
  const stream = summary ? undefined : replyStream(engine, run);
  const request = await tx.requests.get(run.request);
  tx.requests.update(request, { modelCalls: request.modelCalls + 1 });
  tx.runs.update(run, { attempts: run.attempts + 1 });

  return async (signal) => {
    const onText = (delta: string): void => (signal.aborted ? undefined : stream?.push(delta));
    const result: ModelResult = await engine.callModel({
      ...prompt,
      ...attempt,
      idleMs: agent.modelIdleSeconds * 1000,
      firstByteMs,
      signal,
      onText,
    });
    if (!result.ok) return (next) => storeFault(next, attempt, result.fault);
    if (!signal.aborted) stream?.end();
    // A model that was offered no tools has none.
    const parts =
      prompt.tools.length === 0 && (summary || run.wrapUp)
        ? result.parts.filter(({ type }) => type !== "call")
        : result.parts;
    const calls = await Promise.all(callsOf(parts).map((call) => openCall(step, call)));
    return async (next) => {
      const { tx, session, run } = next;
      await charge(tx, session, run, attempt.model.ref, result.usage);
      tx.emit("session.activity", {
        sessionKey: session.key,
        runId: run.id,
        tools: calls.map(({ name }) => name),
        usage: result.usage,
      });
      if (summary) return summary.store(next, textOf(parts));
      const { seq } = await tx.append(session, run, {
        role: "assistant",
        parts,
        model: attempt.model.ref,
        usage: result.usage,
      });
      tx.runs.update(run, {
        steps: run.steps + 1,
        trouble: undefined,
        calls,
        replySeq: visible(textOf(parts)) ? seq : run.replySeq,
      });
    };
  };
}

/** A hook's verdict is stored with the call, so it is asked once. One that throws has denied. */
async function openCall({ engine, session }: Step, { id, name, args }: ToolCall): Promise<OpenCall> {
  if (!engine.onToolCall) return { id, name };
  const lineage = [...session.ancestors.map(({ key }) => key), session.key];
  let gate: Gate | undefined;
  try {
    const verdict = await engine.onToolCall({
      tool: name,
      args: parseArguments(args),
      sessionKey: session.key,
      agentId: session.agentId,
      lineage,
    });
    if (verdict === "ask") gate = { verdict };
    else if (verdict && verdict !== "allow")
      gate = { verdict: "deny", reason: (verdict !== "deny" && verdict.deny) || "a hook refused it" };
  } catch (error) {
    engine.log.error(`onToolCall failed for ${name}: ${messageOf(error)}`);
    gate = { verdict: "deny", reason: "a hook that checks it failed" };
  }
  return { id, name, gate };
}

async function storeFault({ engine, tx, session, run }: Step, attempt: Attempt, fault: ModelFault): Promise<void> {
  const trouble = run.trouble ?? NO_TROUBLE;
  const { model, credential } = attempt;
  const message = engine.redact(fault.message);
  engine.log.warn(`${model.ref}${credential ? ` (${credential.label})` : ""} failed for ${session.key}: ${message}`);
  if (fault.kind === "signature" && session.plainUpTo < session.length)
    return tx.sessions.update(session, { plainUpTo: session.length });
  if (fault.kind === "overflow" && trouble.overflows < MAX_OVERFLOWS) {
    return tx.runs.update(run, { trouble: { ...trouble, overflows: trouble.overflows + 1, compact: true } });
  }
  const rest = restAfter(fault, tx.now);
  if (rest) engine.rests.set(restKey(attempt), rest);
  tx.runs.update(run, {
    trouble: {
      ...trouble,
      faults: [...trouble.faults, { ...fault, message, model: model.ref, credential: credential?.id }],
    },
  });
}
