// A thread that belongs to a sub-agent. The spawn asks for it through the outbox, since a transaction does no I/O.
import { messageOf } from "../base/errors.ts";
import { enqueue } from "../runs/outbox.ts";
import { type Tx, transact } from "../runs/tx.ts";
import { chatOf, type Route } from "../sessions/route.ts";
import type { Numbered } from "../store/queue.ts";
import type { Outgoing } from "../store/records.ts";
import type { Link } from "./link.ts";

const idOf = ({ channel, place }: Route): string => `${channel}:${chatOf(place)}`;

/** The key of the sub-agent whose thread this is. */
export async function childAt(tx: Tx, route: Route): Promise<string | undefined> {
  if (!route.place.thread) return undefined;
  return (await tx.sql<{ session: string }>("SELECT session FROM threads WHERE id = ?", idOf(route)))[0]?.session;
}

/** One attempt: the child works without a thread, and a second could leave two. */
export async function openThread(
  { host, adapter }: Link,
  row: Numbered<Outgoing>,
  child: NonNullable<Outgoing["threadFor"]>,
): Promise<void> {
  const { route, text: name } = row;
  const opened = (await adapter.openThread?.(route.place, name).catch(messageOf)) ?? "This chat has no threads.";
  await transact(host, child.root, async (tx) => {
    await tx.outbox.remove([row]);
    const session = await tx.sessions.find(child.key);
    if (!session) return;
    if (typeof opened === "string") {
      const instead = `Write to it with \`/subagents send ${session.path} <message>\`.`;
      return enqueue(tx, { route, text: host.redact(`No thread was opened for ${name}. ${opened}\n\n${instead}`) });
    }
    const thread = { ...route, place: opened };
    await tx.sql("INSERT INTO threads (id, session) VALUES (?, ?)", idOf(thread), child.key);
    await enqueue(tx, { route: thread, text: `What you write here goes to ${name}.` });
  });
}
