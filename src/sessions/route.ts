/** Where on a chat network a message was written, and so where its answers go. */
export interface Route {
  channel: string;
  place: Place;
}

export interface Place {
  kind: "direct" | "group";
  /** The chat, channel or nick to send to. For a thread, the group that it belongs to. */
  id: string;
  thread?: { kind: "thread" | "topic"; id: string };
}

/** A place's name within its channel. */
export const chatOf = ({ id, thread }: Place): string => (thread ? `${id}:${thread.kind}:${thread.id}` : id);

export const hasThreads = ({ channel, place }: Route): boolean =>
  channel === "slack" || (channel !== "irc" && place.kind === "group");
