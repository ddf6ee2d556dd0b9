// V8's defaults suit a few hot loops. The daemon runs many functions a few times each, and lives long beside other
// programs. These flags were measured on the V8 of Node 20; other versions name them differently, and keep their defaults.
import { setFlagsFromString } from "node:v8";
import type { Bus } from "../runs/bus.ts";

/** Once any flag has changed, Node compiles its own modules afresh. So the large ones that a gateway needs come first. */
const BUILT_INS = ["assert", "child_process", "crypto", "fs/promises", "https", "worker_threads", "zlib"];

/** A gateway that has made this many model calls is likely to make the thousands that repay optimising. */
const BUSY_CALLS = 250;

const isMeasured = process.versions.v8.startsWith("11.3.");

/** Before the gateway's code is loaded, which alone would grow the young generation by 12 MB for good. */
export function keepHeapSmall(): void {
  if (!isMeasured) return;
  for (const name of BUILT_INS) process.getBuiltinModule(name);
  setFlagsFromString("--semi-space-growth-factor=1");
}

/** After the start, most of whose code runs only once. */
export function compileForSteps(bus: Bus): void {
  if (!isMeasured) return;
  // Under load, a young generation of 1 MB would be collected several times in each step.
  setFlagsFromString("--semi-space-growth-factor=2");
  // A function gets plain machine code and its caches at its first call.
  setFlagsFromString("--always-sparkplug");
  setFlagsFromString("--no-lazy-feedback-allocation");
  // The optimiser competes for a core, and its work pays only over thousands of steps. So it does little, and late.
  setFlagsFromString("--interrupt-budget=150000");
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=200");
  // Optimising a workflow's interpreter takes longer than most scripts work in all.
  setFlagsFromString("--wasm-tiering-budget=1000000000");

  let calls = 0;
  const stop = bus.subscribe((signal) => {
    if (signal.type !== "event" || signal.event.event !== "session.activity" || ++calls < BUSY_CALLS) return;
    stop();
    setFlagsFromString("--interrupt-budget=12000");
  });
}
