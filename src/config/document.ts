import JSON5 from "json5";
import { messageOf } from "../base/errors.ts";
import { ConfigError, type Problem, showPath } from "./error.ts";
import { descend, outlineOf } from "./outline.ts";

/** A value that a person wrote, and the means to point at a part of it. */
export interface Document {
  value: unknown;
  duplicates: string[];
  /** One line each, in the order of the file. */
  locate(problems: readonly Problem[]): string[];
}

const sentence = ({ path, text }: Problem): string => `${showPath(path) || "the top level"} ${text}`;

export const inlineDocument = (value: unknown): Document => ({
  value,
  duplicates: [],
  locate: (problems) => [...new Set(problems.map(sentence))],
});

export function parseDocument(file: string, text: string): Document {
  try {
    const value: unknown = JSON5.parse(text);
    const { root, duplicates } = outlineOf(text);
    return {
      value,
      duplicates: duplicates.map(
        ({ path, line, firstLine }) =>
          `${file}:${line}: ${showPath(path)} is already set on line ${firstLine}; keep one`,
      ),
      locate(problems) {
        const placed = problems.map((problem) => ({ problem, line: descend(root, problem.path).found.line }));
        placed.sort((a, b) => a.line - b.line);
        return [...new Set(placed.map(({ problem, line }) => `${file}:${line}: ${sentence(problem)}`))];
      },
    };
  } catch (error) {
    throw new ConfigError([syntaxProblem(file, error)]);
  }
}

/** The parser's own message quotes the text, which may be part of a secret. */
function syntaxProblem(file: string, error: unknown): string {
  const message = messageOf(error);
  const [, line, column] = / at (\d+):(\d+)\.?$/.exec(message) ?? [];
  if (!line) return `${file}: ${message}`;
  if (message.includes("'\\0'")) return `${file}:${line}: this is not UTF-8 text; save it as UTF-8`;
  return message.includes("end of input")
    ? `${file}:${line}: the file ends too soon; it must hold one { … }, with every bracket and quote closed`
    : `${file}:${line}: not valid JSON5 at column ${column}; look for a missing comma, quote or bracket`;
}
