// One core's share of the seeds, for run.mjs.
import { simulate } from "./simulate.ts";

const [first, end, stride, isTraced] = process.argv.slice(2).map(Number);
for (let seed = first; seed < end; seed += stride)
  process.send(await simulate(seed, { trace: isTraced ? console.log : undefined }));
