// A provider that pushes back: it has outages, runs out of credit, and takes only so many calls at once.
import { must } from "./ledger.ts";

const SPELLS_MS = [300, 10_000, 10_000, 100_000, 900_000];
const MOST_SPELLS = 3;
const PUSHBACK = /the provider (is down|has no credit|is full)/;

export function providerFor({ chance, timeline }) {
  const callsPerSpell = chance.pick([Infinity, Infinity, 12, 4]);
  const capacity = chance.pick([Infinity, Infinity, Infinity, 1, 2]);
  let spellsLeft = 1 + chance.below(MOST_SPELLS);
  let spell = { until: 0 };
  /** When each call that it is serving will end. A gateway that dies closes none of them. */
  let serving = [];
  return {
    /** Why it turns down a call that would take `ms`, if it does. */
    refusal(ms) {
      const { now } = timeline;
      if (spell.until <= now && spellsLeft > 0 && chance.random() * callsPerSpell < 1) {
        spellsLeft--;
        const fault = chance.pick([
          { kind: "transient", message: "the provider is down" },
          { kind: "credit", message: "the provider has no credit" },
        ]);
        spell = { fault: { ...fault, spell: spellsLeft }, until: now + chance.pick(SPELLS_MS) };
      }
      if (spell.until > now) return spell.fault;
      serving = serving.filter((end) => end > now);
      if (serving.length >= capacity) return { kind: "rate", message: "the provider is full" };
      serving.push(now + ms);
    },
  };
}

/** A provider that comes back within the patience loses nothing of a message that it has answered for. */
export function nothingLostToProvider(world, { requests, events }, { ended, written }) {
  const { ledger, timeline, settings, firstRefusals } = world;
  // A deleted conversation forgets its keys, so a later request may have the same id.
  const answered = (model, id) => `${model} answered ${id} of ${ledger.last.requests.get(id)?.createdAt}`;
  for (const {
    id,
    request,
    end: { outcome },
  } of ended) {
    const [, model] = new RegExp(`(\\S+): ${PUSHBACK.source}`).exec(outcome.message) ?? [];
    // Faults that only this request met are the model's own, and are scripted apart.
    if (!model || !ledger.times(answered(model, request)) || world.failsAtRandom) continue;
    // A script may throw its child's cause, which was judged when that child ended.
    if (outcome.message.startsWith("its script failed")) continue;
    // Refused before and after a time in which others were answered, a request is taken to be at fault itself.
    if (outcome.message.includes("is down") && ledger.times(`spells ${id}`) > 1) continue;
    const { route } = ledger.last.requests.get(request);
    const patienceSeconds = settings.current().defaultAgent.modelPatienceSeconds ?? (route ? 6 * 3600 : 600);
    const waitedMs = timeline.now - (firstRefusals.get(request) ?? firstRefusals.get("any"));
    must(waitedMs >= patienceSeconds * 1000, "hold", `${request} lost work after ${waitedMs} ms: ${outcome.message}`);
    world.note("the patience ran out");
  }
  // Only now, since an answer may come after a failure in the same commit.
  for (const { run, entry } of written) if (entry.model) ledger.count(answered(entry.model, run.request));
  for (const { id, before, after } of requests) {
    const holds = Object.keys(after?.holds ?? {});
    // One commit can end a hold and begin the next.
    for (const model of holds)
      if (before?.holds?.[model]?.since !== after.holds[model].since) ledger.count(`holds ${id}`);
    // A message can meet an outage that others have found, and so be held before any call of its own.
    if (holds[0] && !firstRefusals.has(id)) firstRefusals.set(id, after.holds[holds[0]].since);
    if (holds.length < Object.keys(before?.holds ?? {}).length) world.note("a hold ended");
  }
  for (const { after } of events) {
    const [, id] = (after?.event === "chat" && /^(.*)\/hold\//.exec(after.payload.runId)) || [];
    if (id)
      must(ledger.count(`notices ${id}`) <= ledger.times(`holds ${id}`), "hold", `${id} was told twice of one hold`);
  }
}
