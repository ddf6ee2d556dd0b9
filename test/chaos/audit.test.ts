import { expect, it } from "vitest";
import { gateway, MAIN } from "../support/gateway.ts";
import { audit, noCounts } from "./audit.ts";
import { asWorkflow, chaosScript, STYLES, TREE_SIZE } from "./script.ts";

// Under a workflow the top reads one report, and the three siblings are a level further down.
it.each([
  { way: "sessions_spawn", style: STYLES[0], reports: 3, depth: 1 },
  { way: "delegate", style: STYLES[1], reports: 3, depth: 1 },
  { way: "delegate_many", style: STYLES[2], reports: 3, depth: 1 },
  { way: "workflow", style: asWorkflow, reports: 1, depth: 2 },
])("passes a sound tree grown by $way, and finds each fault in a doctored one", async ({ style, reports, depth }) => {
  const { client, model } = await gateway({ script: (call) => chaosScript(call, [style]) });
  await client.finish(MAIN, "@@t");
  async function countsWith(change) {
    const counts = noCounts();
    await audit({ ...client, ...change }, MAIN, counts);
    return counts;
  }
  const atTop = (edit) => ({
    history: async (key) => (key === MAIN ? edit : (same) => same)(await client.history(key)),
  });
  async function withOneLabel(method, params) {
    const result = await client.request(method, params);
    return result.session?.spawnDepth === depth ? { session: { ...result.session, label: "twin" } } : result;
  }

  const sound = { ...noCounts(), trees: 1, children: TREE_SIZE, answers: model.calls.length };
  expect(await countsWith({})).toEqual(sound);
  // Each of these also changes the number of answers.
  const miscounted = { ...sound, answers: expect.any(Number), ledgersWrong: 1 };
  expect(await countsWith(atTop(() => []))).toEqual({ ...miscounted, reportsLost: reports });
  expect(await countsWith(atTop((all) => [...all, ...all]))).toEqual({ ...miscounted, reportsDoubled: reports });
  expect(await countsWith(atTop((all) => [...all, all[1]]))).toEqual({ ...miscounted, malformedHistories: 1 });
  expect(await countsWith({ request: withOneLabel })).toEqual({ ...sound, childrenDoubled: 2 });
});

it("excuses a workflow's failure only if it names an agent that was really given up", async () => {
  const { client } = await gateway({ script: (call) => chaosScript(call, [asWorkflow]) });
  await client.finish(MAIN, "@@t");
  const givenUp = "interrupted 3 times without progress; ask for it again";
  async function faultsWith(causes) {
    async function request(method, params) {
      const result = await client.request(method, params);
      const statusMessage = causes[result.session?.label];
      return statusMessage ? { session: { ...result.session, status: "failed", statusMessage } } : result;
    }
    const counts = noCounts();
    await audit({ ...client, request }, MAIN, counts);
    return counts.otherFaults;
  }
  const workflow = `its script failed: line 3: Error: t.0 failed: ${givenUp}`;
  expect(await faultsWith({ workflow, "t.0": givenUp })).toBe(0);
  expect(await faultsWith({ workflow, "t.1": givenUp })).toBe(1);
  expect(await faultsWith({ workflow: "its script failed: line 5: TypeError", "t.0": givenUp })).toBe(1);
});
