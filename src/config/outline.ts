// Where each key of a JSON5 text is. Only the library's lexer is used: its parser refuses keys that are
// reserved words in JavaScript, and `default` is one of ours.
import { JsonLexer } from "@croct/json5-parser/lexer.js";
import JSON5 from "json5";
import type { KeyPath } from "./error.ts";

/** A value's place in the text. `line` is that of its key. */
export interface Outline {
  line: number;
  start: number;
  end: number;
  children: Map<string | number, Outline>;
}

export interface Duplicate {
  path: KeyPath;
  line: number;
  firstLine: number;
}

interface Token {
  text: string;
  line: number;
  start: number;
}

const MAX_NESTING = 32;
const BLANK = new Set(["WHITESPACE", "NEWLINE", "LINE_COMMENT", "BLOCK_COMMENT", "EOF"]);

/** `text` must be valid JSON5. */
export function outlineOf(text: string): { root: Outline; duplicates: Duplicate[] } {
  const tokens = tokensOf(text);
  const next = (): Token => tokens.next().value as Token;
  const duplicates: Duplicate[] = [];

  function read(first: Token, line: number, path: KeyPath): Outline {
    if (path.length > MAX_NESTING) throw new Error(`it is nested more than ${MAX_NESTING} deep`);
    const children: Outline["children"] = new Map();
    let token = first;
    if (first.text === "{" || first.text === "[") {
      for (token = next(); token.text !== "}" && token.text !== "]"; token = next()) {
        const key = first.text === "[" ? children.size : keyOf(token);
        const earlier = children.get(key);
        if (earlier) duplicates.push({ path: [...path, key], line: token.line, firstLine: earlier.line });
        children.set(key, read(first.text === "[" ? token : next(), token.line, [...path, key]));
      }
    }
    return { line, start: first.start, end: token.start + token.text.length, children };
  }

  const first = next();
  return { root: read(first, first.line, []), duplicates };
}

/** The value at `path`, or else the deepest one on the way to it, with the keys that are missing. */
export function descend(root: Outline, path: KeyPath): { found: Outline; missing: KeyPath } {
  const child = path[0] === undefined ? undefined : root.children.get(path[0]);
  return child ? descend(child, path.slice(1)) : { found: root, missing: path };
}

const keyOf = ({ text }: Token): string => (/^["']/.test(text) ? JSON5.parse<string>(text) : text);

/** Brackets, keys and plain values. The lexer's own offsets count code points, so they are no use for slicing. */
function* tokensOf(text: string): Generator<Token> {
  let start = 0;
  for (const { type, value, location } of new JsonLexer(text)) {
    if (!BLANK.has(type) && value !== "," && value !== ":") yield { text: value, line: location.start.line, start };
    start += value.length;
  }
}
