// npm run bench -- [--peers] [--release] [--rounds N] [part...]. See docs/reference/performance.md.
// Linux only: it reads /proc.
import { parseArgs } from "node:util";
import { apis } from "./apis.ts";
import { crowded } from "./crowded.ts";
import { growth } from "./growth.ts";
import { history } from "./history.ts";
import { isolation } from "./isolation.ts";
import { ledger } from "./ledger.ts";
import { library } from "./library.ts";
import { limits } from "./limits.ts";
import { scale, throughput, tokens } from "./load.ts";
import { median, repeat } from "./measure.ts";
import { overhead } from "./overhead.ts";
import { installPeers, openclaw } from "./peers.ts";
import { buildRelease, release } from "./release.ts";
import { ramify } from "./rig.ts";
import { graph, workflows } from "./workflows.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { peers: { type: "boolean" }, release: { type: "boolean" }, rounds: { type: "string", default: "3" } },
});
const rounds = Number(values.rounds);
const rounded = (value) => (value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
const medians = (results) =>
  Object.fromEntries(Object.keys(results[0]).map((name) => [name, median(results.map((result) => result[name]))]));
const alone =
  (part, times = rounds) =>
  async () =>
    Object.entries(medians(await repeat(times, part))).map(([name, value]) => [name, { ramify: rounded(value) }]);

/** Runs a part on ramify and on each of `others`, in turns, so that all meet the same machine. */
const beside = (part, others) => async () => {
  const targets = Object.entries({ ramify, ...others });
  const results = await repeat(rounds, () => repeat(targets.length, (side) => part(targets[side][1])));
  const sides = targets.map(([name], side) => [name, medians(results.map((round) => round[side]))]);
  const [[, ours], ...rest] = sides;
  return Object.entries(ours).map(([figure, value]) => {
    const measured = sides.map(([name, figures]) => [name, rounded(figures[figure])]);
    const ratios = rest.map(([name, figures]) => [`${name} / ramify`, rounded(figures[figure] / value)]);
    return [figure, Object.fromEntries([...measured, ...(value > 0 ? ratios : [])])];
  });
};

const earlier = values.release && { release };
const parts = {
  overhead: beside(overhead, { ...earlier, ...(values.peers && { OpenClaw: openclaw }) }),
  apis: beside(apis, earlier),
  limits: beside(limits, earlier),
  ...(values.peers && { library: alone(library) }),
  throughput: beside(throughput, earlier),
  scale: alone(scale),
  tokens: alone(tokens, 1),
  crowded: alone(crowded),
  isolation: alone(isolation),
  growth: alone(growth),
  workflows: alone(workflows),
  graph: alone(graph),
  history: alone(history, 1),
  ledger: alone(ledger, 1),
};

const unknown = positionals.find((name) => !Object.hasOwn(parts, name));
if (unknown || !(rounds >= 1)) {
  console.error(
    `Usage: npm run bench -- [--peers] [--release] [--rounds N] [${Object.keys(parts).join(" | ")}]...\n"library" needs --peers.`,
  );
  process.exit(2);
}
if (values.peers) installPeers();
if (values.release) buildRelease();
for (const name of positionals.length > 0 ? positionals : Object.keys(parts)) {
  console.log(name);
  console.table(Object.fromEntries(await parts[name]()));
}
