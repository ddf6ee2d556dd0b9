// One seed: the real store, runs, lanes, loop and tree tools, in a world where all else is made up.
import { chanceFrom } from "./chance.ts";
import { editableSettings } from "./configs.ts";
import { emptyDisk } from "./disk.ts";
import { boot } from "./gateway.ts";
import { checkCommit } from "./invariants.ts";
import { Ledger, must } from "./ledger.ts";
import { ANSWERS, CALLS } from "./model.ts";
import { checkEnd, checkIdleSlots } from "./outside.ts";
import { peopleOf } from "./people.ts";
import { providerFor } from "./provider.ts";
import { checkNoneIsLeft } from "./schedules.ts";
import { checkLedgerAtEnd } from "./spending.ts";
import { Timeline } from "./timeline.ts";
import { weatherFor } from "./weather.ts";

/**
 * More than any seed needs, unless something goes round in circles. A due schedule looks for room each second, at two
 * events a look, while a tool may take hours.
 */
const MAX_EVENTS = 100_000;
/** Small seeds are quick, and their traces easy to read. Large ones grow deep trees. */
const SEEDS_PER_LARGE_ONE = 40;

/**
 * Gives `{ failure, seen }`: the first rule that was broken, if any, and how often each kind of thing happened.
 * `trace` is told every step. `tamper` may replace parts of each gateway, to show that a fault would be caught.
 */
export async function simulate(seed, { trace, tamper = (host) => host } = {}) {
  const chance = chanceFrom(seed);
  const timeline = new Timeline();
  const began = timeline.now;
  const seen = new Map();
  const log = (line) => trace?.(`${`${timeline.now - began}`.padStart(9)} ${line}`);
  const isLarge = seed % SEEDS_PER_LARGE_ONE === 0;
  const answers = { ...chance.skew(ANSWERS), calls: ANSWERS.calls, ...(chance.oneIn(2) && { fault: 0 }) };
  let failure;
  let names = 0;
  const world = {
    chance,
    timeline,
    tamper,
    disk: await emptyDisk(),
    weather: weatherFor({ chance, timeline }),
    settings: editableSettings(seed, chance),
    provider: providerFor({ chance, timeline }),
    /** When the provider first turned down a call, for each request. */
    firstRefusals: new Map(),
    failsAtRandom: answers.fault > 0,
    mix: { answers, calls: chance.skew(CALLS) },
    callsLeft: isLarge ? 60 : chance.pick([2, 4, 6, 10]),
    deedsLeft: isLarge ? chance.pick([4, 25]) : chance.pick([0, 1, 2, 4]),
    longestCommitMs: chance.pick([1, 30]),
    /** Small ones make a stop or a delete of even a small tree take several transactions. */
    allowance: chance.pick([1, 1, 64, 1000]),
    /** A cluster's node takes none of a lone gateway's short cuts, since another may take over from it while it lives. */
    isCluster: chance.oneIn(2),
    hasHook: chance.oneIn(10),
    ledger: new Ledger(),
    boundByGuest: new Set(),
    gateways: [],
    /** The epoch in which each answer was asked for. */
    asked: new Map(),
    /** Each answer that the provider gave, by number, with the clock of the gateway that got it. */
    given: new Map(),
    name: (kind) => `${kind}-${++names}`,
    note(what) {
      seen.set(what, (seen.get(what) ?? 0) + 1);
      log(what);
    },
    fail(error) {
      failure ??= `Seed ${seed}: ${error.message}\nReplay it with: npm run simulate -- 1 ${seed}`;
    },
    /** A broken rule must not be thrown into the core, which would take it for a fault of its own. */
    check(rule) {
      try {
        rule();
      } catch (error) {
        world.fail(error);
      }
    },
    observe(journal) {
      world.note("commit");
      if (trace) for (const { name, id, data } of journal) log(`  ${name} ${id} ${data ?? "deleted"}`);
      if (journal.length > 0) world.check(() => checkCommit(world, journal));
      people.notice(journal);
    },
  };

  const people = peopleOf(world);
  boot(world);
  await new Promise(setImmediate);
  for (let events = 0; !failure && ((await timeline.step()) || people.hurry()); events++) {
    world.check(() => checkIdleSlots(world));
    world.check(() => must(events < MAX_EVENTS, "all ends", "the gateway is still busy"));
    if (people.tick()) await new Promise(setImmediate);
  }
  world.check(() => checkEnd(world));
  world.check(() => checkNoneIsLeft(world));
  world.check(() => checkLedgerAtEnd(world));
  for (const gateway of world.gateways) gateway.isAlive = false;
  return { failure, seen };
}
