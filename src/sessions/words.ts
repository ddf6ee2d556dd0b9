// An entry as plain text, for logs, histories and summaries.
import { callsOf, type Message, textOf } from "./entries.ts";
import { visible } from "./silence.ts";

export const speakerOf = (message: Message): string =>
  message.role === "user"
    ? message.source
    : message.role === "tool"
      ? `${message.name} ${message.isError ? "error" : "result"}`
      : "agent";

export function wordsOf(message: Message): string {
  if (message.role !== "assistant") return message.text;
  const calls = callsOf(message.parts).map(({ name, args }) => `[calls ${name} ${args}]`);
  return [visible(textOf(message.parts)), ...calls].filter(Boolean).join("\n") || "(nothing to say)";
}
