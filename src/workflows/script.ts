// What passes between a workflow's driver and its interpreter. A script is a pure function of its program and of the
// results that it has had, in their order, so an interpreter can be thrown away and built again from a transcript.
import type { Json } from "../sessions/entries.ts";
import type { ScriptState } from "../store/records/run.ts";

export const SCRIPT_LIMITS = {
  memoryMb: 128,
  /** Of work between two results. */
  seconds: 5,
  /** Of one call's arguments, of one tool's result, and of what a script returns. */
  chars: 2_000_000,
  agents: 100_000,
  /** Behind the children at work, this many may wait as tasks, so that the next starts as one ends. */
  inLine: 32,
  toolCalls: 50_000,
  logLines: 20_000,
  phases: 20,
};

export const TOO_SLOW = `it worked for more than ${SCRIPT_LIMITS.seconds} s between two results, which is the limit`;

export interface Program {
  source: string;
  /** As JSON. */
  args: string;
  maxAgents: number;
  /** These two stand in for chance and for the clock. */
  seed: string;
  startedAt: number;
  /** What the driver had had at the last turn, so that a replay need not tell it again. */
  past: { agents: number; phases: Turn["phases"] };
}

/** What became of a call. The script's clock moves to `at`. */
export interface Result {
  id: string;
  at: number;
  text: string;
  isError?: boolean;
  /** For an agent: all of its report but the text. */
  report?: Json;
  /** For an agent: the line that asked for it. */
  line?: string;
}

export const lineIn = (stack: unknown): string | undefined => /\bscript:(\d+)/.exec(String(stack))?.[1];

/** In the id under which an agent's call is stored, this comes between the script's own id for it and its line. */
export const AT_LINE = "-line-";

/** How many of each the driver has had from the script. Each kind is handed over in the order asked. */
export type Taken = ScriptState["taken"];

export interface ScriptCall {
  id: string;
  name: string;
  /** As JSON. */
  args: string;
}

/** What a script wants next. */
export interface Turn {
  agents: (ScriptCall & { phase: string })[];
  tools: ScriptCall[];
  lines: string[];
  /** In the order begun, each with all the agents asked for in it so far. */
  phases: readonly { title: string; asked: number }[];
  /** It has tool calls or lines that did not fit. */
  hasMore: boolean;
  /** It has returned or failed. Its `end` comes once its tool calls and lines are taken. */
  wantsNoAgents?: boolean;
  end?: { text: string } | { error: string };
}

/** Gives a script results, and takes its next turn, with at most `room` agents. Asking again takes the same. */
export interface Exchange {
  results: Result[];
  taken: Taken;
  room: number;
}

export interface Interpreter {
  /** The first entry of its transcript that it has not had. */
  next: number;
  /** How many entries a replay gives it next. */
  page?: number;
  exchange(exchange: Exchange): Promise<Turn>;
}

/** The live interpreters of one gateway, by run. */
export interface Interpreters {
  /** One will be wanted soon. */
  prepare(): void;
  /** Lends the run's interpreter, which is new if there was none. It is kept for as long as `lifetime` lasts, at most. */
  use<Value>(
    run: string,
    how: { program(): Promise<Program>; signal: AbortSignal; lifetime: AbortSignal },
    body: (interpreter: Interpreter) => Promise<Value>,
  ): Promise<Value>;
}

/** A workflow's first entry. People can read it, and it is all that a replay needs beside the results. */
export const programText = (source: string, args: Json | undefined): string =>
  `${ARGS}${JSON.stringify(args ?? {})}\n${source}`;

const ARGS = "// args: ";

export function parseProgram(text: string): Pick<Program, "source" | "args"> {
  const end = text.indexOf("\n");
  return { args: text.slice(ARGS.length, end), source: text.slice(end + 1) };
}
