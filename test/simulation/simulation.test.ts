import { describe, expect, it } from "vitest";
import { DEEDS } from "./deeds.ts";
import { simulate } from "./simulate.ts";

const SEEDS = 300;
/** Any change to the core deals the seeds afresh, and the rarest things need more than those. */
const MOST_SEEDS = 1500;
const PATIENCE = { timeout: 120_000 };

/** A simulation that never got this far would prove nothing. */
const MUST_HAPPEN = [
  ...Object.keys(DEEDS),
  ...["crash before a commit", "crash after a commit", "failed commit", "failed write", "failed group"],
  ...["sessions_spawn", "subagents", "delegate", "delegate_many", "compose_subagent", "report", "poke"].map(
    (tool) => `${tool} result`,
  ),
  ...["report", "question", "progress", "declined", "parent", "steer"].map((kind) => `${kind} mail`),
  ...["announce entry", "summary entry", "nudge entry", "rate fault", "overflow fault"],
  ...["the provider is down", "the provider has no credit", "the provider is full"],
  ...["a hold ended", "the patience ran out", "a budget was granted"],
  ...["a stop in slices", "an operator wrote to a guest's run"],
  ...["a reminder fired", "a routine fired", "a routine was paused"],
  "failed: timed out after N s",
  ...["held at a cap", "a node was replaced"],
  ...["workflow result", "a script was replayed", "a child was reused"],
  "an unused answer was billed",
  "cancelled: the budget's maxModelCalls (N) was reached",
];

it("keeps every invariant, and ends all work by itself", PATIENCE, async () => {
  const happened = new Set();
  const missing = () => MUST_HAPPEN.filter((what) => !happened.has(what));
  for (let seed = 1; seed <= (missing().length > 0 ? MOST_SEEDS : SEEDS); seed++) {
    const { failure, seen } = await simulate(seed);
    expect(failure).toBeUndefined();
    for (const what of seen.keys()) happened.add(what);
  }
  expect(missing()).toEqual([]);
});

it("gives a seed the same trace each time, whatever ran before", async () => {
  async function traceOf(seed) {
    const lines = [];
    await simulate(seed, { trace: (line) => lines.push(line) });
    return lines.join("\n");
  }
  const [first, other] = [await traceOf(40), await traceOf(80)];
  expect(first).not.toBe(other);
  expect(await traceOf(40)).toBe(first);
  expect(await traceOf(80)).toBe(other);
});

it("gives up a run that ends the process in its first transaction, instead of crashing for ever", async () => {
  let crashes = 0;
  const dieAtFirstCall = (host, gateway) => {
    const transact = (lock, body) =>
      host.store.transact(lock, async (sql) => {
        const done = await body(sql);
        if (!done.result?.run?.model.attempts) return done;
        crashes++;
        await sql("ROLLBACK");
        gateway.crash();
        return new Promise(() => {});
      });
    return { ...host, store: { ...host.store, transact } };
  };
  const { failure, seen } = await simulate(2, { tamper: dieAtFirstCall });
  expect(failure).toBeUndefined();
  expect(crashes).toBeGreaterThan(0);
  expect([...seen.keys()].join()).toMatch(/failed: interrupted/);
});

describe("with a fault put in on purpose", () => {
  /** Each statement goes through `change`, which gives the parameters to use, or nothing to drop it. */
  const rewritingSql = (change) => (host) => {
    const rewritten =
      (sql) =>
      async (text, ...parameters) => {
        const changed = change(text, parameters);
        return changed ? sql(text, ...changed) : [];
      };
    const transact = (lock, body) => host.store.transact(lock, (sql) => body(rewritten(sql)));
    return { ...host, store: { ...host.store, transact } };
  };

  const losesReports = rewritingSql((text, parameters) =>
    text.startsWith("INSERT INTO inbox") && parameters.includes("report") ? undefined : parameters,
  );

  const skipsLedger = rewritingSql((text, parameters) =>
    text.startsWith("INSERT INTO ledger") ? undefined : parameters,
  );

  const forgetsChildrenOfCalls = rewritingSql((text, [data, ...rest]) => {
    if (data === undefined) return [];
    return [text.startsWith("UPDATE runs") ? data.replace(/,"children":(\[.*?\]|\{.*?\})/g, "") : data, ...rest];
  });

  const answersBeforeCommit = (host) => {
    const transact = (lock, body) =>
      new Promise((resolve, reject) => host.store.transact(lock, (sql) => body(sql).then(resolve)).catch(reject));
    return { ...host, store: { ...host.store, transact } };
  };

  const ignoresChildCap = (host) => {
    const lifted = (agent) => ({ ...agent, subagents: { ...agent.subagents, maxChildrenPerAgent: 20 } });
    function current() {
      const settings = host.settings.current();
      return { ...settings, agents: new Map([...settings.agents].map(([id, agent]) => [id, lifted(agent)])) };
    }
    return { ...host, settings: { ...host.settings, current } };
  };

  const forgetsAnswers = rewritingSql((text, [data, ...rest]) => {
    if (data === undefined) return [];
    return [text.startsWith("UPDATE requests") ? data.replace(/,"answeredBy":\[.*?\]/, "") : data, ...rest];
  });

  const forgetsSenders = rewritingSql((text, [data, ...rest]) => {
    if (data === undefined) return [];
    return [
      /^(UPDATE|INSERT INTO) runs/.test(text) ? data.replace(/"senders":\[.*?\]/, '"senders":[]') : data,
      ...rest,
    ];
  });

  const leavesSchedulesDue = rewritingSql((text, parameters) =>
    text.startsWith("UPDATE schedules") && parameters[0].includes('"firing"') ? undefined : parameters,
  );

  it.each([
    ["a firing that leaves its schedule due", leavesSchedulesDue, /exactly once: .* without moving its schedule/],
    ["a sender's rule that is lifted", forgetsSenders, /invariant 9: .* its sender is denied/],
    ["work that is lost to an outage", forgetsAnswers, /hold: .* lost work/],
    ["a report that is lost", losesReports, /invariant 2: .* sent no report/],
    ["an answer that is not in the ledger", skipsLedger, /invariant 10: .* without its row/],
    ["a child past the cap", ignoresChildCap, /invariant 5: .* live children/],
    ["a call that spawns again when it is resumed", forgetsChildrenOfCalls, /invariant 7: .* spawned twice/],
    ["an answer that comes before its commit", answersBeforeCommit, /invariant 8: .* before its commit/],
  ])("catches %s, and names a seed that replays it", async (_, tamper, rule) => {
    let seed = 0;
    let failure;
    while (!failure && seed < SEEDS) ({ failure } = await simulate(++seed, { tamper }));
    expect(failure).toMatch(rule);
    expect(failure).toContain(`npm run simulate -- 1 ${seed}`);
    expect((await simulate(seed, { tamper })).failure).toBe(failure);
  });
});
