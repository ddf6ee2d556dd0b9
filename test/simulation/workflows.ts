// Scripts that do anything at all, and an interpreter for them whose timing the seed decides. It has the real globals
// and the real queue of requests, in V8 instead of QuickJS, and is thrown away at random so that replays are common.
import { createContext, runInContext } from "node:vm";
import { GLOBALS } from "../../src/workflows/globals.ts";
import { Requests } from "../../src/workflows/requests.ts";
import { must } from "./ledger.ts";

const ENDINGS = {
  "await Promise.allSettled(all);": 4,
  "await Promise.all(all);": 2,
  "await Promise.race(all);": 1,
  "await Promise.allSettled(all); await new Promise(() => {});": 0.5,
};

const latestWorkflow = ({ ledger }) => [...ledger.sessions.values()].findLast(({ workflow }) => workflow);

export function workflowCall(world) {
  const { chance, name } = world;
  const earlier = latestWorkflow(world);
  const isResumed = earlier && !chance.oneIn(4);
  const fresh = Array.from({ length: 1 + chance.below(chance.pick([3, 3, 12])) }, () => [name("task"), name("task")]);
  const items = isResumed ? [...world.workflowTasks].reverse() : fresh;
  world.workflowTasks = items;
  const stages = items.map(([first, second]) =>
    chance.pick([
      `agent("${first}")`,
      `agent("${first}").then(() => agent("${second}", { phase: "later" }))`,
      `agent("${first}").finally(() => tool("poke", { name: "${name("poke")}" }))`,
      `tool("peek", {}).then(() => (log(Date.now()), agent("${first}", { role: "${chance.pick(["general", "none"])}" })))`,
    ]),
  );
  return {
    script: `const all = [${stages}]; ${chance.weighted(ENDINGS)} return "done";`,
    resume: isResumed ? earlier.key : undefined,
    maxAgents: chance.pick([undefined, undefined, undefined, 1, 70]),
  };
}

function interpreterFor({ source, args, maxAgents, startedAt, past }) {
  const context = createContext({}, { microtaskMode: "afterEvaluate" });
  const requests = new Requests(past);
  let end;
  function tell(kind, name, text) {
    if (kind === "return" || kind === "throw") end ??= kind === "return" ? { text } : { error: text };
    else return kind === "log" ? requests.log(text) : requests[kind](name, text);
  }
  context.controls = runInContext(GLOBALS, context)(tell, args, maxAgents, 1, startedAt, past.agents);
  // As in QuickJS, a rejection that nothing handles is no event.
  const guarded = source.replace("];", "]; all.forEach((each) => each.catch(() => {}));");
  let hasStarted = false;
  return {
    next: 0,
    async exchange({ results, taken, room }) {
      requests.forget(taken);
      if (!hasStarted) runInContext(`controls.start(async function () { ${guarded} })`, context);
      hasStarted = true;
      for (const result of results)
        if (!end) runInContext(`controls.settle(${JSON.stringify(JSON.stringify(result))})`, context);
      return requests.turn(room, end);
    },
  };
}

export function simulatedInterpreters({ chance, note }, clock) {
  const kept = new Map();
  return {
    prepare() {},
    async use(run, { program }, body) {
      if (kept.has(run) && chance.oneIn(4) && kept.delete(run)) note("a script was replayed");
      const interpreter = kept.get(run) ?? interpreterFor(await program());
      kept.delete(run);
      await new Promise((resolve) => clock.after(chance.pick([0, 1, 50]), resolve));
      const value = await body(interpreter);
      kept.set(run, interpreter);
      return value;
    },
  };
}

/** The counts in a report are those of the children's own ends, and a resumed workflow pays for none again. */
export function workflowsTrue({ ledger, note }, _, { ended, written, adopted }) {
  for (const { purpose, end } of ended.filter((run) => run.purpose.parent?.call)) {
    ledger.count(`${end.outcome.status} under ${purpose.parent.run}`);
    if (end.outcome.status === "completed") ledger.count(`completed as ${purpose.parent.call.signature}`);
  }
  for (const { id, purpose } of adopted) {
    const signature = purpose.parent.call?.signature;
    const isFresh = !ledger.live().some((run) => run.id === id) || !ledger.times(`completed as ${signature}`);
    const wasRemoved = ![...ledger.runs.values()].some(
      (run) => run.end?.outcome.status === "completed" && run.purpose.parent?.call?.signature === signature,
    );
    must(isFresh || wasRemoved, "workflows", `${id} repeats a child that had completed`);
  }
  for (const { run, entry } of written.filter(({ entry }) => entry.callId?.startsWith("agent-"))) {
    must(ledger.count(`${run.id} ${entry.callId}`) === 1, "workflows", `${entry.callId} of ${run.id} has two results`);
    if (!entry.data) ledger.count(`failed under ${run.id}`);
    if (!entry.data || entry.data.handle !== entry.data.sessionKey) continue;
    ledger.count(`completed under ${run.id}`);
    note("a child was reused");
  }
  for (const { id, end } of ended.filter((run) => run.end.report?.tally)) {
    must(!/another course/.test(end.outcome.message), "workflows", `${id} was replayed differently`);
    for (const status of ["completed", "failed", "cancelled"]) {
      const counted = end.report.tally.phases.reduce((sum, phase) => sum + phase[status], 0);
      const real = ledger.times(`${status} under ${id}`);
      must(counted === real, "workflows", `${id} reports ${counted} children ${status}, and ${real} were`);
    }
  }
}
