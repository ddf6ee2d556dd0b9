import { describe, expect, it } from "vitest";
import { nextMove } from "../../src/models/demo/rules.ts";
import { ask, assistant, modelAt, person, resultFor, toolNamed } from "./request.ts";

const demo = modelAt("demo", "", "demo", { cost: { input: 0, output: 0 } });

const PROJECT = {
  "README.md": "# Pond\n\nA small program that counts the ducks.\n",
  ".git": { HEAD: "" },
  node_modules: { left: {} },
  docs: { "ducks.md": "# How the ducks are counted\n" },
  src: { "main.ts": 'import { a, b, c } from "x";\n// Starts the count at dawn.\n', count: { deep: { "a.ts": "" } } },
};

const foldersOf = (amount, inside) => Object.fromEntries(Array.from({ length: amount }, (_, at) => [`f${at}`, inside]));

/** Plays the rules against a folder in memory, under the gateway's caps. */
function play(message, files, { cap = 5, budget = 64, depth = 5, without = [] } = {}) {
  const spawned = [];
  const at = (path) => path.split("/").reduce((node, name) => (name === "." ? node : node?.[name]), files);

  function run(first, level) {
    const names = ["ls", "read", ...(level < depth ? ["sessions_spawn", "subagents"] : [])];
    const tools = names.filter((name) => !without.includes(name)).map(toolNamed);
    const messages = [first];
    const unread = [];
    const use = {
      ls: ({ path }) =>
        Object.entries(at(path))
          .map(([name, node]) => (typeof node === "string" ? name : `${name}/`))
          .join("\n") || "(empty)",
      read: ({ path }) => at(path),
      subagents: () => JSON.stringify({ results: unread.splice(0), pending: [] }),
      sessions_spawn({ task, label }) {
        if (unread.length >= cap) throw new Error("Refused (maxChildrenPerAgent).");
        if (spawned.length >= budget) throw new Error("Refused (maxSubagents).");
        const handle = `child-${spawned.push({ label, level: level + 1 })}`;
        unread.push({ handle, label, status: "completed", text: run(person(task, { source: "parent" }), level + 1) });
        return JSON.stringify({ status: "accepted", handle });
      },
    };
    for (let step = 0; step < 50; step++) {
      const move = nextMove({ messages, tools });
      if (typeof move === "string") {
        if (unread.length === 0) return move;
        const lines = unread.splice(0).map((report) => JSON.stringify(report));
        messages.push(assistant(demo, [{ type: "text", text: move }]));
        messages.push(person(["Reports:", ...lines].join("\n"), { source: "announce" }));
        continue;
      }
      const calls = move.map(({ name, args }, id) => ({ type: "call", id: `${id}`, name, args: JSON.stringify(args) }));
      messages.push(assistant(demo, calls));
      for (const call of calls) {
        expect(tools.map(({ name }) => name)).toContain(call.name);
        try {
          messages.push(resultFor(call, use[call.name](JSON.parse(call.args))));
        } catch (error) {
          messages.push(resultFor(call, error.message, { isError: true }));
        }
      }
    }
    throw new Error("no answer within 50 steps");
  }
  return { answer: run(person(message), 0), spawned };
}

describe("the demo model", () => {
  it("surveys a folder with a child for each subfolder, and quotes what they read", () => {
    const { answer, spawned } = play("Survey this folder.", PROJECT);
    expect(spawned.map(({ label, level }) => `${level} ${label}`)).toEqual(["1 docs", "1 src", "2 count", "3 deep"]);
    expect(answer).toContain("demo model");
    expect(answer).toContain(
      [
        "- The workspace has 1 file and 2 folders. `README.md` says: “A small program that counts the ducks.”",
        "  - `docs/` has 1 file. `ducks.md` says: “How the ducks are counted”",
        "  - `src/` has 1 file and 1 folder. `main.ts` says: “Starts the count at dawn.”",
        "    - `src/count/` has 0 files and 1 folder.",
      ].join("\n"),
    );
  });

  it("quotes a source file's comment, and never its code", () => {
    const files = {
      a: { "a.ts": "Pond.of(a, b, c, d, e);" },
      b: { "b.py": "X = a + b + c\n# Adds up all the ducks. Then rests." },
    };
    expect(play("survey", files).answer).toContain(
      "  - `a/` has 1 file.\n  - `b/` has 1 file. `b.py` says: “Adds up all the ducks.”",
    );
  });

  it.each(["survey src", 'Please explore "src/".', "survey ./src"])("starts at the folder named in %j", (message) => {
    expect(play(message, PROJECT).answer).toContain("\n- `src/` has");
  });

  it("says so when the folder can't be listed", () => {
    expect(play("survey /nowhere", PROJECT).answer).toContain("`/nowhere/` was not listed");
  });

  it.each([
    ["more folders than the child cap", {}, 8],
    ["a lower child cap", { cap: 2 }, 8],
    ["a spent budget", { budget: 3 }, 3],
    ["no spawn tool", { depth: 0 }, 0],
    ["no tool to wait with", { without: ["subagents"] }, 8],
  ])("covers every folder with %s", (_, limits, children) => {
    const { answer, spawned } = play("survey", foldersOf(8, { "a.md": "A" }), limits);
    expect(spawned).toHaveLength(children);
    expect(answer.match(/`f\d\/` has 1 file/g)).toHaveLength(8);
  });

  it("keeps to 40 sub-agents in a huge folder", () => {
    const { answer, spawned } = play("survey", foldersOf(30, foldersOf(30, foldersOf(30, {}))));
    expect(spawned).toHaveLength(40);
    expect(answer).toContain("5 more folders, not opened");
  });

  it("grows a small tree for any other message, and says how to connect a real model", () => {
    const { answer, spawned } = play("What is a monad?", PROJECT);
    expect(spawned.map(({ level }) => level)).toEqual([1, 2, 2, 1, 2, 2]);
    expect(answer).toMatch(/demo model.*left branch.*right leaf.*ANTHROPIC_API_KEY/s);
  });

  it("passes on reports that come after a later message was answered", () => {
    const report = JSON.stringify({ handle: "old-owl", label: "src", status: "completed", text: "- Ducks." });
    const messages = [
      person("hi"),
      assistant(demo, [{ type: "text", text: "Hi." }]),
      person(report, { source: "announce" }),
    ];
    expect(nextMove({ messages, tools: [] })).toBe("From an earlier message:\n\n- Ducks.");
  });

  it("streams its answer and costs nothing", async () => {
    const { parts, deltas, usage } = await ask(demo);
    expect(deltas.length).toBeGreaterThan(1);
    expect(parts).toEqual([{ type: "text", text: deltas.join("") }]);
    expect(usage.costUsd).toBe(0);
  });

  it("stops when it is told to", async () => {
    expect(await ask(demo, { signal: AbortSignal.abort() })).toMatchObject({ ok: false, deltas: [] });
  });
});
