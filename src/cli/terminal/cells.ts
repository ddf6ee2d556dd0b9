// Text measured in the terminal's cells, of which a character may take none, one or two.
import { styleText } from "node:util";
import widthOf from "fast-string-width";
import { wrapAnsi } from "fast-wrap-ansi";

export { widthOf };

export type Style = Parameters<typeof styleText>[0];

export const paint = (style: Style, text: string): string =>
  text && process.stderr.isTTY && process.stderr.hasColors() ? styleText(style, text, { validateStream: false }) : text;

export const wrap = (text: string, columns: number, { wordWrap = false } = {}): string[] =>
  wrapAnsi(text.replaceAll("\t", "    "), Math.max(columns, 1), { hard: true, trim: false, wordWrap }).split("\n");

export const cut = (line: string, columns: number): string =>
  widthOf(line) <= columns ? line : columns > 1 ? `${wrap(line, columns - 1)[0]}…` : "";

/** `line`, cut or padded to exactly `columns`. */
export function fill(line: string, columns: number): string {
  const kept = cut(line, columns);
  return kept + " ".repeat(Math.max(columns - widthOf(kept), 0));
}
