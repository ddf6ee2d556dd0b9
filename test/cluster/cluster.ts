// A cluster for one test, on a new database of the test file's server.
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { startNodes } from "./nodes.ts";
import { startPostgres } from "./postgres.ts";

export let postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.remove());

export async function cluster(options = {}) {
  const started = await startNodes({ url: options.url ?? (await postgres.database()), ...options });
  onTestFinished(async () => {
    await started.close();
    expect(started.model.faults).toEqual([]);
    for (const { process } of started.nodes) expect(process.stderr).not.toMatch(/Run \S+ failed: |A request failed: /);
  });
  return started;
}

/** For a state that no event tells of. */
export const eventually = (probe) => expect.poll(probe, { timeout: 20_000, interval: 100 });
