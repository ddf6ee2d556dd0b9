// npm run simulate -- [count] [first seed]. Spreads the seeds over the cores. With a count of 1 it prints every step.
import { fork } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const MAX_FAILURES_SHOWN = 20;

const [count = 100_000, first = 1] = process.argv.slice(2).map(Number);
if (![count, first].every((value) => Number.isInteger(value) && value > 0)) {
  console.error("Usage: npm run simulate -- [number of seeds, 100000 by default] [first seed, 1 by default]");
  process.exit(2);
}

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const outfile = here(`../../node_modules/.cache/simulation-${process.pid}.mjs`);
process.on("exit", () => rmSync(outfile, { force: true }));
await build({
  entryPoints: [here("share.ts")],
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
  loader: { ".md": "text" },
});

const began = performance.now();
const shares = Math.min(availableParallelism(), count);
const seen = new Map();
let [done, failed] = [0, 0];
await Promise.all(
  Array.from({ length: shares }, async (_, index) => {
    const child = fork(outfile, [first + index, first + count, shares, Number(count === 1)], {
      serialization: "advanced",
    });
    child.on("message", (result) => {
      for (const [what, times] of result.seen) seen.set(what, (seen.get(what) ?? 0) + times);
      if (result.failure && ++failed <= MAX_FAILURES_SHOWN) console.error(result.failure);
      if (++done % 10_000 === 0) console.error(`${done} seeds done`);
    });
    await once(child, "close");
  }),
);

if (count > 1) for (const [what, times] of [...seen].sort()) console.log(`${`${times}`.padStart(10)} ${what}`);
const seconds = ((performance.now() - began) / 1000).toFixed(1);
console.log(`${done} of ${count} seeds ran, from ${first}, in ${seconds} s on ${shares} cores; ${failed} failed.`);
process.exitCode = failed === 0 && done === count ? 0 : 1;
