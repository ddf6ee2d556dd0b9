import { SCRIPT_LIMITS } from "./script.ts";

/**
 * Runs in the interpreter before a script, and makes all that the script can reach. A script can spoil any of it, and
 * so harm only itself: `tell` is the one way out, and takes nothing but text.
 */
export const GLOBALS = `(function (tell, args, maxAgents, seed, now, pastAgents) {
  const { parse, stringify } = JSON;
  const open = new Map();
  const text = (value) => (typeof value === "string" ? value : stringify(value) ?? String(value));
  const isOptions = (value) => typeof value === "object" && !Array.isArray(value);

  // A rejection names the line that asked. Finding that is slow, so an agent's is stored, and a replay does without.
  let replayed = 0;
  const ask = (kind, name, values) =>
    new Promise((resolve, reject) => {
      const json = stringify(values);
      const isPast = kind === "agent" && replayed < pastAgents && !(json?.length > ${SCRIPT_LIMITS.chars});
      const stack = isPast ? "" : new Error().stack;
      const id = isPast ? "agent-" + ++replayed : tell(kind, name, json, stack);
      open.set(id, { resolve, reject, stack: kind === "tool" && stack });
    });

  let current = "";
  Object.assign(globalThis, {
    args: parse(args),
    maxAgents,
    agent(task, options) {
      if (typeof task !== "string" || !isOptions(options ?? {}))
        throw new TypeError("agent() takes a task, which is a string, and an object of options");
      const { phase = current, ...rest } = options ?? {};
      return ask("agent", text(phase), { ...rest, task });
    },
    tool(name, values) {
      if (typeof name !== "string" || !isOptions(values ?? {}))
        throw new TypeError("tool() takes a tool's name, and an object of arguments");
      return ask("tool", name, values ?? {});
    },
    phase: (title) => void tell("phase", (current = text(title)), ""),
    log: (...values) => void tell("log", "", values.map(text).join(" ")),
  });
  globalThis.console = { log, info: log, warn: log, error: log };

  // Time and chance must come out the same in a replay. So must everything, and garbage collection would not.
  Date.now = () => now;
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (real, values, target) => Reflect.construct(real, values.length > 0 ? values : [now], target),
    apply: (real) => new real(now).toString(),
  });
  Math.random = () => {
    seed = (seed + 0x9e3779b9) | 0;
    let bits = Math.imul(seed ^ (seed >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
  delete globalThis.WeakRef;
  delete globalThis.FinalizationRegistry;

  return {
    start: (body) =>
      void body()
        .then((value) => tell("return", "", value === undefined ? "" : text(value)))
        .catch((error) => tell("throw", String(error?.stack), error instanceof Error ? String(error) : text(error))),
    settle(json) {
      const { id, at, text, isError, report, line } = parse(json);
      const call = open.get(id);
      if (!call) throw new Error("the script took another course when it was replayed");
      open.delete(id);
      now = Math.max(now, at);
      if (isError) {
        const stack = call.stack || (line ? "    at script:" + line : "");
        return call.reject(Object.assign(new Error(text), { stack, handle: report?.handle }));
      }
      if (!report) return call.resolve(text);
      const { isJson, ...facts } = report;
      call.resolve({ text, value: isJson ? parse(text) : undefined, ...facts });
    },
  };
})`;
