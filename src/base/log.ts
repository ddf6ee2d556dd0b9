import { spellOutInvisibles } from "./text.ts";

export type Log = Record<"info" | "warn" | "error", (message: string) => void>;

/** One line a message. Control characters are escaped, so text from outside cannot forge a line. */
export function createLog(write: (line: string) => void, redact: (text: string) => string): Log {
  const at = (level: string) => (message: string) => {
    const text = spellOutInvisibles(redact(message)).replaceAll("\\u000a", "\\n");
    write(`${new Date().toISOString()} ${level.padEnd(5)} ${text}\n`);
  };
  return { info: at("info"), warn: at("warn"), error: at("error") };
}
