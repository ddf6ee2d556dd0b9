// Sessions and transcripts as clients see them. These shapes are public: see docs/protocol.md.
import type { Settings } from "../config/settings.ts";
import { type Entry, textOf } from "../sessions/entries.ts";
import { visible } from "../sessions/silence.ts";
import type { Session } from "../store/records.ts";
import { usageOf } from "./budget.ts";
import type { SessionEvent } from "./events.ts";
import { isChild } from "./sessions.ts";
import { LISTED_MS } from "./targets.ts";
import type { Tx } from "./tx.ts";

const MAX_CHILDREN_NAMED = 200;
/** Well under what a client may have buffered. */
const MAX_HISTORY_CHARS = 2_000_000;

export const modelOf = (settings: Settings, { model, agentId }: Session): string | undefined =>
  (model ?? settings.agents.get(agentId)?.model)?.[0];

export function rowOf(settings: Settings, session: Session) {
  const { key, agentId, root, ancestors, subagentRole, handle, label, task, tags, createdAt, latest, descendantUsage } =
    session;
  return {
    key,
    agentId,
    root,
    spawnedBy: ancestors.at(-1)?.key,
    spawnDepth: ancestors.length,
    subagentRole,
    subagentControlScope: subagentRole && (subagentRole === "leaf" ? ("none" as const) : ("children" as const)),
    number: isChild(session) ? session.path : undefined,
    handle,
    label,
    role: session.lineage.at(-1)?.role,
    task,
    model: modelOf(settings, session),
    tags,
    runId: latest.runId,
    state: latest.state,
    status: latest.status,
    statusMessage: latest.message,
    createdAt,
    startedAt: latest.startedAt,
    updatedAt: latest.changedAt,
    usage: usageOf(session),
    descendantUsage,
  };
}

export type SessionRow = ReturnType<typeof rowOf> & { childSessions: string[] };

export async function rowsOf(tx: Tx, sessions: readonly Session[]): Promise<SessionRow[]> {
  const rows: SessionRow[] = [];
  for (const session of sessions) {
    const query = "SELECT id FROM sessions WHERE parent = ? AND live_until > ? ORDER BY live_until DESC LIMIT ?";
    const children =
      session.spawned > 0
        ? await tx.sql<{ id: string }>(query, session.key, tx.now - LISTED_MS, MAX_CHILDREN_NAMED)
        : [];
    rows.push({ ...rowOf(tx.settings, session), childSessions: children.map(({ id }) => id) });
  }
  return rows;
}

export interface SessionFilter {
  root?: string;
  parentId?: string;
  agentId?: string;
  depth?: number;
  role?: string;
  status?: string;
  /** With those that are no longer listed, and oldest first: an order that holds still between pages. */
  all?: boolean;
  limit: number;
  offset: number;
}

/** Conversations, and the sub-agents that are still listed. The most recently active come first. */
export async function listSessions(
  tx: Tx,
  { limit, offset, all, ...filter }: SessionFilter,
): Promise<{ sessions: SessionRow[]; nextOffset?: number }> {
  const columns = {
    root: filter.root,
    parent: filter.parentId,
    agent: filter.agentId,
    depth: filter.depth,
    role: filter.role,
    status: filter.status,
  };
  const given = Object.entries(columns).flatMap(([column, value]) =>
    value === undefined ? [] : { test: ` AND ${column} = ?`, value },
  );
  const tests = given.map(({ test }) => test).join("");
  const values = given.map(({ value }) => value);
  const page = await tx.sql<{ id: string }>(
    `SELECT id, live_until, created_at FROM sessions WHERE expires = 0${tests}
     UNION ALL SELECT id, live_until, created_at FROM sessions WHERE expires = 1 AND live_until > ?${tests}
     ORDER BY ${all ? "created_at" : "live_until DESC"}, id LIMIT ? OFFSET ?`,
    ...[...values, all ? -1 : tx.now - LISTED_MS, ...values, limit + 1, offset],
  );
  const sessions: Session[] = [];
  for (const { id } of page.slice(0, limit)) {
    const session = await tx.sessions.find(id);
    if (session) sessions.push(session);
  }
  return { sessions: await rowsOf(tx, sessions), nextOffset: page.length > limit ? offset + limit : undefined };
}

/** `raw` keeps the silent token in what the model wrote. */
function clientMessage(entry: Entry, raw: boolean) {
  const { seq, runId, at: timestamp } = entry;
  const text = (words: string) => (words ? [{ type: "text" as const, text: words }] : []);
  if (entry.role === "user") {
    const images = (entry.images ?? []).map(({ mediaType }) => ({ type: "image" as const, mediaType }));
    return {
      role: entry.role,
      content: [...text(entry.text), ...images],
      source: entry.source,
      reason: entry.reason,
      seq,
      runId,
      timestamp,
    };
  }
  if (entry.role === "tool") {
    const { callId: toolCallId, name: toolName, isError = false, data } = entry;
    return {
      role: "toolResult" as const,
      content: text(entry.text),
      toolCallId,
      toolName,
      isError,
      data,
      seq,
      runId,
      timestamp,
    };
  }
  const { parts, model, usage } = entry;
  const content = [
    ...parts.flatMap((part) =>
      part.type === "reasoning" && part.text ? { type: "thinking" as const, thinking: part.text } : [],
    ),
    ...text(raw ? textOf(parts) : visible(textOf(parts))),
    ...parts.flatMap((part) =>
      part.type === "call" ? { type: "toolCall" as const, id: part.id, name: part.name, arguments: part.args } : [],
    ),
  ];
  return { role: entry.role, content, model, usage, seq, runId, timestamp };
}

export type HistoryMessage = ReturnType<typeof clientMessage>;

/** The latest entries before `before`. Where there are earlier ones, the result's `before` reads on. */
export async function historyOf(
  tx: Tx,
  session: Session,
  options: { limit: number; before?: number; raw?: boolean },
): Promise<{ messages: HistoryMessage[]; before?: number }> {
  const { limit, raw = false } = options;
  const to = Math.min(options.before ?? Infinity, session.length);
  const messages: HistoryMessage[] = [];
  let before = to;
  let size = 0;
  for (const entry of (await tx.transcripts.range(session, Math.max(to - limit, 0), to)).reverse()) {
    const message = clientMessage(entry, raw);
    if (raw || message.content.length > 0) messages.push(message);
    before = entry.seq;
    size += JSON.stringify(message).length;
    if (size > MAX_HISTORY_CHARS) break;
  }
  return { messages: messages.reverse(), before: before || undefined };
}

/** The log is in order within a tree, so it is read by tree. */
export async function eventsAfter(tx: Tx, root: string, after: number, limit: number) {
  const query = "SELECT seq, data FROM events WHERE root = ? AND seq > ? ORDER BY seq LIMIT ?";
  const rows = await tx.sql<{ seq: number; data: string }>(query, root, after, limit);
  return rows.map(({ seq, data }): SessionEvent & { seq: number } => ({ ...JSON.parse(data), seq }));
}
