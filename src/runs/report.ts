// What a child's run comes to, and how models and people are shown it.
import { count, duration, head } from "../base/text.ts";
import { textOf } from "../sessions/entries.ts";
import { evidenceText } from "../sessions/evidence.ts";
import { visible } from "../sessions/silence.ts";
import { tokensOf } from "../sessions/usage.ts";
import type { Letter, Outcome, Report, Run, Session } from "../store/records.ts";
import { limitsOn } from "./sessions.ts";
import type { Tx } from "./tx.ts";

const MIN_SHARE = 1500;
const MAX_NOTICE_CHARS = 40_000;

/** A run's last text that was neither empty nor silent. */
export async function replyOf(tx: Tx, session: Session, { replySeq }: Run): Promise<string> {
  const entry = replySeq === undefined ? undefined : await tx.transcripts.entry(session, replySeq);
  return entry?.role === "assistant" ? visible(textOf(entry.parts)) : "";
}

/** It has read a report, and said nothing since. */
export const owesWord = ({ heardAt, replySeq = -1 }: Run): boolean => heardAt !== undefined && replySeq < heardAt;

export function reportOf(tx: Tx, session: Session, run: Run, outcome: Outcome, text: string): Report {
  const startedAt = run.startedAt ?? tx.now;
  return {
    runId: run.id,
    sessionKey: session.key,
    handle: session.handle ?? session.key,
    label: session.label,
    status: outcome.status,
    statusMessage: outcome.message,
    queuedMs: startedAt - run.createdAt,
    durationMs: tx.now - startedAt,
    usage: run.usage,
    evidence: run.evidence,
    text: head(text, limitsOn(tx.settings, session).maxResultChars),
    length: text.length,
    seq: run.replySeq,
  };
}

export async function reportsOf(tx: Tx, runIds: readonly string[]): Promise<Report[]> {
  const reports: Report[] = [];
  for (const id of runIds) {
    const report = (await tx.runs.find(id))?.report;
    if (report) reports.push(report);
  }
  return reports;
}

/** The most that each report may have of `total` characters. What a short one leaves goes to the others. */
export function shareOf(reports: readonly Report[], total: number): number {
  const lengths = reports.map(({ text }) => text.length).sort((a, b) => a - b);
  let left = total;
  for (const [index, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return Math.max(share, MIN_SHARE);
    left -= length;
  }
  return Infinity;
}

/** A child's words reach a model only as a JSON string, so they cannot pose as a person or as another report. */
export function reportForModel(report: Report, limit = Infinity) {
  const { handle, label, status, statusMessage, sessionKey, seq, usage } = report;
  const text = head(report.text, limit);
  const rest = JSON.stringify({ sessionKey, seq, offset: seq === undefined ? undefined : text.length });
  return {
    handle,
    label,
    status,
    statusMessage,
    duration: duration(report.durationMs),
    usage: { tokens: tokensOf(usage), costUsd: usage.costUsd === null ? "unknown" : Number(usage.costUsd.toFixed(4)) },
    evidence: evidenceText(report.evidence),
    text,
    cut:
      text.length < report.length
        ? `${count(report.length - text.length, "more character")}: sessions_history ${rest}`
        : undefined,
  };
}

export const noteForModel = ({ handle, label, kind, text }: Extract<Letter, { handle: string }>) => ({
  handle,
  label,
  status: kind === "question" ? "input_required" : "working",
  [kind]: text,
});

/** Reports in plain words, for when no model has passed them on. */
export function reportsInPlain(reports: readonly Report[]): string {
  const share = shareOf(reports, MAX_NOTICE_CHARS);
  const blocks = reports.map(({ handle, label, status, statusMessage, text, length }) => {
    const title = `${label ?? handle}: ${status}${statusMessage ? ` (${statusMessage})` : ""}`;
    const kept = head(text, share);
    return `${title}\n${kept.replace(/^/gm, "> ")}${kept.length < length ? `\n(cut; /subagents log ${handle} has more)` : ""}`;
  });
  return blocks.join("\n\n");
}
