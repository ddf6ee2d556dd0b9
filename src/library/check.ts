// What a program hands to the library may come from untyped code. A fault in it is named as one in a config is.
import * as z from "zod";
import { ConfigError, showPath } from "../config/error.ts";

export const callable = z.custom((value) => typeof value === "function", "must be a function");

/** Each line starts with `source`. */
export const problemsWith = (source: string, schema: z.ZodType, value: unknown): string[] =>
  (schema.safeParse(value).error?.issues ?? []).map(({ path, message }) =>
    [source, showPath(path as (string | number)[]), message].filter(Boolean).join(": "),
  );

function check(source: string, schema: z.ZodType, value: unknown): void {
  const problems = problemsWith(source, schema, value);
  if (problems.length > 0) throw new ConfigError(problems);
}

const agents = z.array(z.looseObject({ id: z.string() }, "must be an agent"), "must be a list of agents").optional();
const tools = z.array(z.unknown(), "must be a list").optional();

// The other keys are checked as those of a plugin, and of an entry in the config.
const optionsSchema = z.looseObject(
  {
    config: z.union([z.string(), z.record(z.string(), z.unknown())], "must be a config, or the path of one").optional(),
    agents,
    tools,
    stateDir: z.string().optional(),
    serve: z.boolean().optional(),
    log: callable.optional(),
  },
  "must be given an object",
);
const agentSchema = z.looseObject({ instructions: z.string().optional(), tools, subagents: agents });

export const checkOptions = (options: unknown): void => check("createGateway", optionsSchema, options);

export const checkAgent = (agent: { id: string }): void =>
  check(`createGateway: the agent "${agent.id}"`, agentSchema, agent);
