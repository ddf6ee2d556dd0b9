// Reading a conversation's event log.
import type { SessionEvent } from "../../runs/events.ts";
import type { Link } from "./link.ts";

const MAX_PAST_EVENTS = 20_000;
const PAGE = 2000;

export type Logged = SessionEvent & { seq: number };

/** All events after `after`. With none read yet, only the latest. */
export async function readLog(link: Link, sessionKey: string, after: number | undefined): Promise<Logged[]> {
  const log: Logged[] = [];
  for (;;) {
    const from = log.at(-1)?.seq ?? after;
    const start = from === undefined ? { last: MAX_PAST_EVENTS } : { after: from };
    const { events } = await link.request("events.list", { sessionKey, limit: PAGE, ...start });
    log.push(...events);
    if (events.length < PAGE) return log;
  }
}

/** Whether it tells that the transcript of the session `key` was emptied. */
export const empties = ({ event, payload }: SessionEvent, key: string): boolean =>
  event === "session.changed" && payload.sessionKey === key && ["reset", "deleted"].includes(payload.change);
