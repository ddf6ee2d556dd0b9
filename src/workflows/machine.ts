// One script in QuickJS, which has no files, network or timers to give it. Each has a WebAssembly instance of its own,
// since only the maximum of that memory holds it to a size: the engine's own limit does not. Nothing is freed piece by
// piece, because the instance is thrown away whole.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import variant from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from "quickjs-emscripten-core";
import { messageOf } from "../base/errors.ts";
import { brief, count } from "../base/text.ts";
import { GLOBALS } from "./globals.ts";
import { Requests } from "./requests.ts";
import { type Exchange, lineIn, type Program, SCRIPT_LIMITS, TOO_SLOW, type Turn } from "./script.ts";

/** The package's types describe its CommonJS form. */
const VARIANT = variant as unknown as QuickJSSyncVariant;
const WASM_FILE = createRequire(import.meta.url).resolve("@jitl/quickjs-wasmfile-release-sync/wasm");
/** The scripts of one thread share its code, and none of its state. */
const wasmModule = new WebAssembly.Module(readFileSync(WASM_FILE));
const PAGES_PER_MB = 16;
const INITIAL_MB = 16;
const STACK_BYTES = 256 * 1024;
const MAX_ERROR_CHARS = 1000;

const TOO_BIG = `it took more than ${SCRIPT_LIMITS.memoryMb} MB of memory, which is the limit`;

const located = (message: string, stack: unknown): string => {
  const line = lineIn(stack);
  return `${line ? `line ${line}: ` : ""}${brief(message, MAX_ERROR_CHARS)}`;
};

/** `onProgress` is called before each stretch of the script's work. */
export async function startMachine(program: Program, onProgress = () => {}): Promise<(exchange: Exchange) => Turn> {
  const wasmMemory = new WebAssembly.Memory({
    initial: INITIAL_MB * PAGES_PER_MB,
    maximum: SCRIPT_LIMITS.memoryMb * PAGES_PER_MB,
  });
  // A script can catch the error for a failed allocation. The allocator tries smaller sizes, so the last try tells.
  let isFull = false;
  const grow = wasmMemory.grow.bind(wasmMemory);
  wasmMemory.grow = (pages) => {
    isFull = true;
    const before = grow(pages);
    isFull = false;
    return before;
  };

  const requests = new Requests(program.past);
  let deadline = Infinity;
  let end: Turn["end"];
  let thrownAt: unknown;
  const overrun = (): string | undefined =>
    isFull || requests.isTooBig ? TOO_BIG : performance.now() > deadline ? TOO_SLOW : undefined;

  const engine = await newQuickJSWASMModuleFromVariant(newVariant(VARIANT, { wasmMemory, wasmModule }));
  const runtime = engine.newRuntime({
    maxStackSizeBytes: STACK_BYTES,
    interruptHandler: () => overrun() !== undefined,
  });
  const context = runtime.newContext();

  function hear(kind: string, name: string, text: string, stack: string): string | undefined {
    if (text.length > SCRIPT_LIMITS.chars && kind !== "log" && kind !== "throw")
      throw new RangeError(
        `${count(text.length, "character")} are too many; ${count(SCRIPT_LIMITS.chars, "is", "are")} allowed`,
      );
    if (kind === "agent") return requests.agent(name, text, stack);
    if (kind === "tool") return requests.tool(name, text);
    if (kind === "phase") requests.phase(name);
    if (kind === "log") requests.log(text);
    if (kind === "return") end ??= { text };
    if (kind === "throw") fail(text, name);
    return undefined;
  }

  function fail(message: string, stack: unknown): void {
    end ??= { error: located(message, stack) };
    thrownAt = stack;
  }

  /** Gives the value, or records the error. */
  function unwrap(result: { value: QuickJSHandle } | { error: QuickJSHandle }): QuickJSHandle {
    if ("value" in result) return result.value;
    const { name, message, stack } = context.dump(result.error) ?? {};
    fail(`${name}: ${message}`, stack);
    return context.undefined;
  }

  /** Does `act`, and then all that the script does in answer, so that a replay cannot order things another way. */
  function work(act: () => void): void {
    if (end) return;
    onProgress();
    deadline = performance.now() + SCRIPT_LIMITS.seconds * 1000;
    try {
      act();
      const { error } = runtime.executePendingJobs();
      if (error) unwrap({ error });
    } catch (error) {
      // The engine itself gave way, as when its native stack overflows.
      fail(messageOf(error), "");
    }
    const limit = overrun();
    if (limit) end = { error: located(limit, thrownAt) };
  }

  const tell = context.newFunction("tell", (...texts) => {
    const [kind = "", name = "", text = "", stack = ""] = texts.map((each) => context.getString(each));
    const id = hear(kind, name, text, stack);
    return id === undefined ? undefined : context.newString(id);
  });
  const seed = createHash("sha256").update(program.seed).digest().readInt32BE();
  const controls = context
    .callFunction(
      context.evalCode(GLOBALS, "globals").unwrap(),
      context.undefined,
      tell,
      context.newString(program.args),
      context.newNumber(program.maxAgents),
      context.newNumber(seed),
      context.newNumber(program.startedAt),
      context.newNumber(program.past.agents),
    )
    .unwrap();
  const [start, settle] = [context.getProp(controls, "start"), context.getProp(controls, "settle")];
  const call = (control: QuickJSHandle, value: QuickJSHandle): void =>
    void unwrap(context.callFunction(control, context.undefined, value));

  let hasStarted = false;
  return ({ results, taken, room }) => {
    requests.forget(taken);
    if (!hasStarted)
      work(() => {
        const body = unwrap(
          context.evalCode(`(async function () { ${program.source}\n})`, "script", { type: "global" }),
        );
        if (!end) call(start, body);
      });
    hasStarted = true;
    for (const result of results) {
      // Its own word that all went well does not stand if a call that it left behind fails.
      if (end && "text" in end && result.isError && result.id.startsWith("tool"))
        end = { error: located(`a tool() that it did not wait for failed: ${result.text}`, "") };
      work(() => context.newString(JSON.stringify(result)).consume((json) => call(settle, json)));
    }
    return requests.turn(room, end);
  };
}
