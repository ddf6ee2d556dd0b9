// What a run and its subtree really did, counted by the gateway and never taken from the model's words.

/** How many, and the first few by name. */
export interface Tally {
  count: number;
  names: readonly string[];
}

export interface Evidence {
  /** Calls that ran, by tool. */
  tools: Readonly<Record<string, number>>;
  read: Tally;
  written: Tally;
  fetched: Tally;
  denied: Tally;
}

const MAX_NAMES = 12;
const NONE: Tally = { count: 0, names: [] };

export const NO_EVIDENCE: Evidence = { tools: {}, read: NONE, written: NONE, fetched: NONE, denied: NONE };

export const tally = (name: string | undefined): Tally => (name === undefined ? NONE : { count: 1, names: [name] });

const addTally = (a: Tally, b: Tally): Tally =>
  b.count ? { count: a.count + b.count, names: [...new Set([...a.names, ...b.names])].slice(0, MAX_NAMES) } : a;

export function addEvidence(a: Evidence, b: Partial<Evidence>): Evidence {
  const tools = new Map(Object.entries(a.tools));
  for (const [name, calls] of Object.entries(b.tools ?? {})) tools.set(name, (tools.get(name) ?? 0) + calls);
  return {
    tools: Object.fromEntries(tools),
    read: addTally(a.read, b.read ?? NONE),
    written: addTally(a.written, b.written ?? NONE),
    fetched: addTally(a.fetched, b.fetched ?? NONE),
    denied: addTally(a.denied, b.denied ?? NONE),
  };
}

export function evidenceText(evidence: Evidence): string {
  const calls = Object.entries(evidence.tools).map(([name, times]) => `${name} ×${times}`);
  const tallies = [
    ["files read", evidence.read],
    ["files written", evidence.written],
    ["pages fetched", evidence.fetched],
    ["calls denied", evidence.denied],
  ] as const;
  return [
    calls.length ? `called ${calls.join(", ")}` : "used no tools",
    ...tallies
      .filter(([, { count }]) => count)
      .map(([what, { count, names }]) => `${what}: ${count} (${names.join(", ")})`),
  ].join("; ");
}
