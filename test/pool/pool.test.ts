import { setMaxListeners } from "node:events";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, it, onTestFinished, vi } from "vitest";
import { faultInSchema, fitAnswer, loadAjv } from "../../src/pool/jobs/schema.ts";
import { Pool } from "../../src/pool/pool.ts";
import { needs } from "../support/needs.ts";
import { changed, until } from "../support/until.ts";
import { BACKTRACKING, TRAP, workersOf } from "./watch.ts";

const ENDLESS = { schema: JSON.stringify(BACKTRACKING), answer: JSON.stringify(TRAP) };
const TRIVIAL = { schema: '{"type":"number"}', answer: "1" };

/** True until this process has been told of its end. */
function exists(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** A pool whose deadlines come only when the test calls them. `deadlines` has one for each job at work. */
function poolWith(limits) {
  const deadlines = new Set();
  const after = (_, expire) => {
    deadlines.add(expire);
    changed();
    return () => deadlines.delete(expire);
  };
  const pool = new Pool({ after }, limits);
  const over = new AbortController();
  setMaxListeners(0, over.signal);
  const jobs = [];
  function run(root, name, input, signal = over.signal) {
    jobs.push(pool.run(name, input, { root, signal }).catch(({ message }) => message));
    return jobs.at(-1);
  }
  onTestFinished(async () => {
    over.abort();
    await Promise.all(jobs);
    await pool.close();
  });
  return {
    pool,
    run,
    deadlines,
    fit: (root, input, signal) => run(root, "fitAnswer", input, signal),
    atWork: (count) => until(`${count} jobs at work`, () => deadlines.size === count),
  };
}

it("does a conversation's job while another has many that never end", async () => {
  const { fit, atWork, deadlines } = poolWith();
  for (let count = 0; count < 10; count++) fit("heavy", ENDLESS);
  await atWork(1);
  expect(await fit("light", TRIVIAL)).toEqual({ json: "1" });
  expect(deadlines.size).toBe(1);
});

it("ends a job at its deadline, and serves conversations in turn, counting no wait against them", async () => {
  const { fit, atWork, deadlines } = poolWith({ workers: 1 });
  const [first] = [fit("heavy", ENDLESS), fit("heavy", ENDLESS)];
  const light = fit("light", TRIVIAL);
  await atWork(1);
  for (const expire of deadlines) expire();
  expect(await first).toBe("Checking the answer took more than 2 s, which is the limit.");
  expect(await light).toEqual({ json: "1" });
});

it("fails a job that eats memory, and only it", async () => {
  const { run, fit } = poolWith({ memoryMb: 256 });
  // Each of the links is written out with the page's whole address.
  const body = Buffer.from("<a href=x>a</a> ".repeat(50_000));
  const page = { url: `http://a.test/${"d".repeat(7900)}/`, contentType: "text/html", body, from: 0, to: 9 };
  expect(await Promise.all([run("a", "readPage", page), fit("a", TRIVIAL), fit("b", TRIVIAL)])).toEqual([
    "Reading the page took more than 256 MB of memory, which is the limit.",
    { json: "1" },
    { json: "1" },
  ]);
});

it("says so when no worker can start, and starts one once it can", async () => {
  const { fit } = poolWith();
  const { execPath } = process;
  process.execPath = `${execPath}-removed`;
  const refused = await fit("a", TRIVIAL);
  process.execPath = execPath;
  expect(refused).toMatch(/needs a worker process, and none could be started/);
  expect(await fit("a", TRIVIAL)).toEqual({ json: "1" });
});

it("compiles a schema once, however many answers are held against it", () => {
  expect(loadAjv().Ajv2020).toBe(Ajv2020);
  const compile = vi.spyOn(Ajv2020.prototype, "compile");
  onTestFinished(() => compile.mockRestore());
  const schema = '{"type":"integer","maximum":999}';
  expect(faultInSchema(schema)).toBeUndefined();
  const fits = Array.from({ length: 2000 }, (_, index) => fitAnswer({ schema, answer: `${index}` }));
  expect(fits.filter(({ json }) => json)).toHaveLength(1000);
  expect(compile).toHaveBeenCalledOnce();
});

needs("pgrep")("a worker", () => {
  it("starts with the first job, serves all that follow, and ends at close", async () => {
    const { pool, fit } = poolWith();
    expect(workersOf()).toEqual([]);
    await fit("a", TRIVIAL);
    const workers = workersOf();
    expect(workers).toHaveLength(1);
    const fits = await Promise.all(Array.from({ length: 1000 }, () => fit("b", TRIVIAL)));
    expect(fits).toEqual(Array(1000).fill({ json: "1" }));
    expect(workersOf()).toEqual(workers);
    await pool.close();
    expect(workersOf()).toEqual([]);
  });

  it("ends when it has been idle, or is killed, and another takes the next job", async () => {
    for (const [limits, disturb] of [
      [{ idleMs: 1 }, () => {}],
      [{}, ([worker]) => process.kill(worker, "SIGKILL")],
    ]) {
      const { pool, fit } = poolWith(limits);
      await fit("a", TRIVIAL);
      const workers = workersOf();
      disturb(workers);
      await expect.poll(() => workers.some(exists)).toBe(false);
      expect(await fit("a", TRIVIAL)).toEqual({ json: "1" });
      await pool.close();
    }
  });

  it("ends when its job is stopped, and the jobs behind that never start", async () => {
    const { fit, atWork } = poolWith();
    const stop = new AbortController();
    const jobs = [fit("a", ENDLESS, stop.signal), fit("a", ENDLESS, stop.signal)];
    await atWork(1);
    stop.abort(new Error("stopped"));
    expect(await Promise.all(jobs)).toEqual(["stopped", "stopped"]);
    expect(workersOf()).toEqual([]);
  });
});
