/** Where on a chat network a message was written, and so where its answers go. */
export interface Route {
  channel: string;
  place: { kind: "direct" | "group"; id: string; thread?: { kind: "thread" | "topic"; id: string } };
}
