// A rough count of tokens. It only decides when to summarise: a provider that disagrees says so, and is believed.
import type { Message } from "../sessions/entries.ts";

export const CHARS_PER_TOKEN = 4;
const IMAGE_TOKENS = 1500;
const MESSAGE_TOKENS = 4;

export function tokensIn(message: Message): number {
  const characters =
    message.role === "assistant"
      ? message.parts.reduce((sum, part) => sum + (part.type === "call" ? part.args : part.text).length, 0)
      : message.text.length;
  const images = message.role === "user" ? (message.images?.length ?? 0) : 0;
  return MESSAGE_TOKENS + characters / CHARS_PER_TOKEN + images * IMAGE_TOKENS;
}

export const tokensInAll = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + tokensIn(message), 0);
