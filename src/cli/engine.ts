// V8's defaults suit a few hot loops. The daemon runs many functions a few times each, and lives long beside other
// programs. These flags were measured on the V8 of Node 20; other versions name them differently, and keep their defaults.
import { setFlagsFromString } from "node:v8";

/** Once any flag has changed, Node compiles its own modules afresh. So the large ones that a gateway needs come first. */
const BUILT_INS = ["assert", "child_process", "crypto", "fs/promises", "https", "worker_threads", "zlib"];

const isMeasured = process.versions.v8.startsWith("11.3.");

/** Before the gateway's code is loaded, which alone would grow the young generation by 12 MB for good. */
export function keepHeapSmall(): void {
  if (!isMeasured) return;
  for (const name of BUILT_INS) process.getBuiltinModule(name);
  setFlagsFromString("--semi-space-growth-factor=1");
}

/** After the start, most of whose code runs only once. */
export function compileForSteps(): void {
  if (!isMeasured) return;
  // Under load, a young generation of 1 MB would be collected several times in each step.
  setFlagsFromString("--semi-space-growth-factor=2");
  // A function gets plain machine code and its caches at its first call.
  setFlagsFromString("--always-sparkplug");
  setFlagsFromString("--no-lazy-feedback-allocation");
  // Under load, hundreds of functions are hot, and the optimiser competes for a core. It starts early and does little.
  setFlagsFromString("--interrupt-budget=30000");
  setFlagsFromString("--max-inlined-bytecode-size-cumulative=200");
  // Optimising a workflow's interpreter takes longer than most scripts work in all.
  setFlagsFromString("--wasm-tiering-budget=1000000000");
}
