// Shows that a message is being worked on: typing, and for a long tree one message that is edited in place.
// Both are read from the store each time and may be missed, so they bypass the outbox and nothing is retried.
import { messageOf } from "../base/errors.ts";
import { brief, count, duration } from "../base/text.ts";
import { verbatim } from "../chat/command.ts";
import { nameOf } from "../runs/sessions.ts";
import { read, type Tx, transact } from "../runs/tx.ts";
import { chatOf, type Place } from "../sessions/route.ts";
import type { Request } from "../store/records.ts";
import type { Link } from "./link.ts";
import { pause } from "./pause.ts";

/** Telegram shows typing for five seconds. */
const TYPING_MS = 4000;
/** Before the progress message, and between its edits. */
const PROGRESS_MS = 15_000;
const MAX_NAMED = 8;

export function showWork(link: Link): { follow(request: string): void; resume(): Promise<void> } {
  const { host, channel, adapter, signal } = link;
  const followed = new Set<string>();
  function complain(error: unknown): void {
    if (!signal.aborted) host.log.warn(`Progress is not shown. ${messageOf(error)}`);
  }
  function follow(id: string): void {
    if (!adapter.edit || followed.has(id)) return;
    followed.add(id);
    void watch(link, id)
      .catch(complain)
      .finally(() => followed.delete(id));
  }
  const unfinished = async (tx: Tx): Promise<string[]> => [
    ...(await tx.sql<{ id: string }>("SELECT id FROM progress WHERE channel = ?", channel)).map(({ id }) => id),
    ...(await tx.requests.where("id IN (SELECT request FROM runs WHERE busy = 1)"))
      .filter(({ route }) => route?.channel === channel)
      .map(({ id }) => id),
  ];
  return { follow, resume: () => read(host, unfinished).then((ids) => ids.forEach(follow), complain) };
}

async function watch(link: Link, id: string): Promise<void> {
  const { host, channel, adapter, signal } = link;
  let shown = { text: "", at: 0 };
  while (!signal.aborted) {
    const { request, messageId, isAtWork } = await read(host, async (tx) => ({
      request: await tx.requests.find(id),
      messageId: (await tx.sql<{ message: string }>("SELECT message FROM progress WHERE id = ?", id))[0]?.message,
      // Neither a queued message nor a tree that only waits for a person is at work.
      isAtWork: (await tx.runs.count("request = ? AND ended_at IS NULL AND due_at = 0", id)) > 0,
    }));
    const place = request?.route?.place;
    const now = host.clock.now();
    const hasEnded = !place || request.endedAt !== undefined;
    if (place && isAtWork) void adapter.typing?.(place);

    if (place && request.subagents > 0) {
      const isDue = hasEnded ? messageId : now - Math.max(shown.at, request.createdAt) >= PROGRESS_MS;
      const text = isDue && (await read(host, (tx) => progressOf(tx, request)));
      if (text && text !== shown.text) {
        shown = { text: (await show(link, id, place, messageId, text)) ? text : "", at: now };
      }
    }
    if (hasEnded) {
      const forget = "DELETE FROM progress WHERE id = ? AND channel = ?";
      if (messageId) await transact(host, undefined, (tx) => tx.sql(forget, id, channel));
      return;
    }
    await pause(host.clock, TYPING_MS, signal);
  }
}

async function show(
  { host, channel, adapter }: Link,
  id: string,
  place: Place,
  messageId: string | undefined,
  text: string,
): Promise<boolean> {
  const [piece = ""] = adapter.render(text);
  if (messageId) return (await adapter.edit?.(place, messageId, piece))?.ok ?? false;
  // It must not land between the pieces of a reply.
  if (await read(host, (tx) => tx.outbox.count("channel = ? AND chat = ?", channel, chatOf(place)))) return false;
  const sent = await adapter.send(place, piece);
  if (!sent.ok) return false;
  const insert = "INSERT INTO progress (id, channel, message) VALUES (?, ?, ?)";
  await transact(host, undefined, (tx) => tx.sql(insert, id, channel, sent.messageId ?? ""));
  return true;
}

async function progressOf(tx: Tx, { id, subagents, createdAt, endedAt, shown }: Request): Promise<string> {
  const all = count(subagents, "sub-agent");
  if (endedAt !== undefined) {
    const verb = { completed: "Finished", failed: "Failed", cancelled: "Stopped" }[shown?.status ?? "completed"];
    return `${verb} after ${duration(endedAt - createdAt)}, with ${all}.`;
  }
  const live = await tx.sessions.where(
    "depth > 0 AND id IN (SELECT session FROM runs WHERE request = ? AND ended_at IS NULL) ORDER BY path",
    id,
  );
  const lines = live
    .slice(0, MAX_NAMED)
    .map((child) => brief(`${child.path} ${nameOf(child)}: ${child.latest.message ?? child.latest.status}`, 120));
  return [`Working: ${live.length} of ${all} still at it.`, ...(live.length > 0 ? [verbatim(lines)] : [])].join("\n");
}
