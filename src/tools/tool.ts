// A tool that reaches outside the store. Those that only work on the tree are in tree/tool.ts.
import * as z from "zod";
import { Refusal } from "../base/errors.ts";
import type { Agent, Settings } from "../config/settings.ts";
import type { ToolSpec } from "../models/model.ts";
import type { Json } from "../sessions/entries.ts";

/** The most text that one result gives the model. A tool with more says how to read on. */
export const MAX_TOOL_OUTPUT = 50_000;

export interface ToolResult {
  text: string;
  isError?: boolean;
  /** Structured figures for clients. */
  data?: Json;
  /** What the call touched, for the evidence in reports: workspace-relative paths, and URLs. */
  touched?: { read?: string; written?: string; fetched?: string };
  /** The version of a file as this call read or left it. Later calls of the session get it in `seen`. */
  saw?: { path: string; version: string };
}

export interface ToolContext {
  settings: Settings;
  agent: Agent;
  sessionKey: string;
  /** Present when this session is sandboxed. */
  sandbox: { network: boolean } | undefined;
  /** The version of each file when this session last read or wrote it. */
  seen: Readonly<Record<string, string>>;
  signal: AbortSignal;
}

export interface Tool extends ToolSpec {
  /** A `read` overlaps with others, and runs again after a crash. An `effect` runs alone, and at most once. */
  kind: "read" | "effect";
  /** Whatever it throws becomes a tool error with that message. */
  run(args: unknown, context: ToolContext): Promise<ToolResult>;
}

/** The JSON Schema that a model is shown, without the noise that would cost tokens in every request. */
export function parametersOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minLength === 1) delete jsonSchema.minLength;
    },
  });
  return parameters;
}

export function parseArgs<Args>(schema: z.ZodType<Args>, args: unknown): Args {
  const parsed = schema.safeParse(args);
  if (parsed.success) return parsed.data;
  throw new Refusal(`Bad arguments:\n${z.prettifyError(parsed.error)}`);
}

export function tool<Args>(definition: {
  name: string;
  description: string;
  kind: Tool["kind"];
  schema: z.ZodType<Args>;
  run(args: Args, context: ToolContext): Promise<ToolResult>;
}): Tool {
  const { schema, run, ...spec } = definition;
  return {
    ...spec,
    parameters: parametersOf(schema),
    run: async (args, context) => run(parseArgs(schema, args), context),
  };
}
