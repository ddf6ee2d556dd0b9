// A run as it is stored: a session's work on one input. Each part has one owner in the code.

import type { Principal } from "../../people/principal.ts";
import type { SenderRule } from "../../policy/sender.ts";
import type { Json, StopReason } from "../../sessions/entries.ts";
import type { Evidence } from "../../sessions/evidence.ts";
import type { Excerpt } from "../../sessions/excerpt.ts";
import type { Tally } from "../../sessions/tally.ts";
import type { Usage } from "../../sessions/usage.ts";
import type { Changes } from "../../sessions/worktree.ts";

export type RunState = "queued" | "running" | "waiting" | "ended";

export type Status = "working" | "input_required" | Outcome["status"];

export type Run = Readonly<{
  id: string;
  root: string;
  session: string;
  request: string;
  createdAt: number;
  startedAt?: number;

  state: RunState;
  /** Present while it is waiting. */
  wait?: Wait;
  /** Present once it has ended. */
  end?: { at: number; outcome: Outcome; report?: Report };

  purpose: Purpose;
  slot: Slot;
  calls: readonly OpenCall[];
  model: ModelState;
  /** Present in a workflow, from its script's first turn. */
  script?: ScriptState;
  /** Present once its worktree is ready. The changes were counted before the entry `countedAt`. */
  worktree?: Readonly<{ changes?: Changes; countedAt: number }>;
  /** A sub-agent's include those of its subtree. */
  totals: Readonly<{ usage: Usage; evidence: Evidence }>;
}>;

/** Whom the run works for, and whose rules therefore bind it. */
export type Purpose = Readonly<{
  /** Who gets its report. A run that a person started has nobody. */
  parent?: Parent;
  /** The people who are waiting for its answer. */
  owes: readonly Debt[];
  /** The child runs whose questions it has read and not answered. */
  questions: readonly string[];
  /** People whose rules are looked up at every step, and rules that were fixed earlier. Neither list ever shrinks. */
  senders: readonly Principal[];
  senderRules: readonly SenderRule[];
}>;

export interface Parent {
  session: string;
  run: string;
  /** Present where that is a workflow: the `agent()` that asked for it. */
  call?: {
    phase: string;
    /** The same for the same task and options, in a workflow and in all that resume it. */
    signature: string;
    /** The latest of those workflows that has had its report. */
    generation: number;
  };
}

/** An answer that is owed: to which message, in which session it is shown, and under which run id it is expected. */
export interface Debt {
  request: string;
  session: string;
  runId: string;
}

/** Its time in lane slots. */
export type Slot = Readonly<{
  /** Raised by each claim and each step. A worker whose epoch is stale writes nothing, so no step is stored twice. */
  epoch: number;
  /** A worker has it. This outlasts its end until that worker's calls have really stopped. */
  held: boolean;
  /** Times that it was cut off in its slot since it last made progress. */
  interruptions: number;
  steppedAt: number;
  /** What counts towards its timeout. */
  usedMs: number;
}>;

/** What the transcript cannot tell of its exchange with the model. */
export type ModelState = Readonly<{
  /** The entry with which it began. */
  firstSeq: number;
  steps: number;
  attempts: number;
  retry?: RetryState;
  /** The latest failing tool call, and how often in a row. */
  failing?: { signature: string; times: number };
  /** Why its next answer is its last. */
  wrapUp?: string;
  /** The entry with its last text that was neither empty nor silent. */
  replySeq?: number;
}>;

/** What the transcript cannot tell of a script. */
export type ScriptState = Readonly<{
  /** How much of what the script has asked for is stored. A replay asks for it all again. */
  taken: Readonly<{ agents: number; tools: number; lines: number }>;
  /** It has tool calls or lines that its last turn had no room for. */
  hasMore: boolean;
  /** How many of its agents' failures and cancellations it has been told of. */
  rejectionsHeard?: number;
  tally: Tally;
}>;

export interface Outcome {
  status: "completed" | "failed" | "cancelled";
  /** The cause, such as "timed out after 900 s". */
  message?: string;
  /** Where it failed for an answer that was not whole. */
  stop?: StopReason;
}

/** Its text is already cut to `maxResultChars`. The entry `seq` has all of it. */
export interface Report extends Excerpt {
  runId: string;
  sessionKey: string;
  handle: string;
  label?: string;
  status: Outcome["status"];
  statusMessage?: string;
  queuedMs: number;
  durationMs: number;
  usage: Usage;
  evidence: Evidence;
  /** Present if it worked in a worktree other than its parent's. */
  changes?: Changes;
  /** Present for a workflow. */
  tally?: Tally;
  seq?: number;
}

/** Why a run is out of its slot. It comes back at `until`, if nothing has woken it sooner. */
export type Wait = { until?: number } & (
  | ChildrenWait
  | { on: "approval" | "answer" | "retry" | "turn" }
  | { on: "hold"; models: readonly string[]; cause: string; nextTryAt: number }
);

/** It names the children that it does not wait for, so that a report costs the same in a batch of any size. */
export interface ChildrenWait {
  on: "children";
  pending: number;
  /** Only the last of their reports wakes it. */
  all: boolean;
  others: readonly string[];
}

/** A tool call that has no result yet, with the facts that the transcript cannot give. */
export interface OpenCall {
  id: string;
  /** The real tool, and its arguments where they are not as the model wrote them. The transcript has what it wrote. */
  name: string;
  resolvedArgs?: Json;
  /** Committed before an effect runs, so that it never runs twice. A wait counts its timeout from here. */
  startedAt?: number;
  /** The runs that it spawned or waits for, so that resuming it spawns nothing. A batch numbers its own. */
  children?: readonly string[] | { batch: string; size: number };
  /** What its result should say of the tools that those children lack. */
  warning?: string;
  /** What a hook or a person said of it. */
  gate?: Gate;
  /** The config lets it run unasked, though its tool is gated. */
  isAllowed?: true;
  /** What was found wrong with it before it was stored. */
  fault?: string;
}

export type Gate =
  | { verdict: "ask" }
  /** `by` is absent where an earlier "always" stood in for a person. `unconfined` lifts a member's sandbox. */
  | { verdict: "approved"; by?: Principal; unconfined?: true }
  | { verdict: "asked"; approval: string; expiresAt: number }
  | { verdict: "deny"; reason: string };

/** Failed attempts at the model call that is due. */
export interface RetryState {
  /** When the first of them failed, other than for a rate limit. */
  since?: number;
  retries: number;
  retryAt?: number;
  /** What the provider said last, for those who watch. */
  cause?: string;
  /** Times that the provider found the prompt too long, and whether a summary is due for that. */
  overflows: number;
  compact?: boolean;
  faults: readonly FailedAttempt[];
}

export interface FailedAttempt {
  model: string;
  credential?: string;
  kind: "credential" | "credit" | "rate" | "transient" | "overflow" | "signature" | "rejected";
  message: string;
  retryAfterMs?: number;
}
