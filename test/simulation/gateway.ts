// One life of a gateway: the parts of src/gateway.ts, over the simulated clock, disk, model and tools.
import { setMaxListeners } from "node:events";
import { startWorkers, wakeUnfinished } from "../../src/agent/workers.ts";
import { localScheduler } from "../../src/lanes/local.ts";
import { ModelLimits } from "../../src/limits/limits.ts";
import { faultInSchema, fitAnswer } from "../../src/pool/jobs/schema.ts";
import { localBus } from "../../src/runs/bus.ts";
import { finishStops } from "../../src/runs/stopping/upkeep.ts";
import { keepSchedules } from "../../src/schedules/timer.ts";
import { RecordsInMemory } from "../../src/store/records-in-memory.ts";
import { sqliteStore } from "../../src/store/sqlite/store.ts";
import { transcriptCache } from "../../src/store/tables/transcripts.ts";
import { connection } from "./disk.ts";
import { scriptedModel } from "./model.ts";
import { checkSignal, checkSlot } from "./outside.ts";
import { scriptedTools } from "./tools.ts";
import { simulatedInterpreters } from "./workflows.ts";

const DOWNTIMES_MS = [0, 50, 50, 2000, 700_000, 3 * 3_600_000];

export function boot(world) {
  const { chance, timeline, note, isCluster } = world;
  const gateway = { isAlive: true, pendingCommits: 0, slots: new Map(), host: undefined };
  const clock = {
    now: () => timeline.now,
    monotonic: () => timeline.now,
    random: chance.random,
    uuid: chance.uuid,
    after: (ms, callback) => timeline.after(ms, () => gateway.isAlive && callback()),
  };
  const settings = {
    ...world.settings,
    onChange: (listener) => world.settings.onChange((...change) => gateway.isAlive && listener(...change)),
  };
  const lanes = localScheduler(settings, clock);
  const bus = localBus(world.fail);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let workers;
  let stops;
  let schedules;

  /** A commit's delay decides which bodies share it. */
  function defer(drain) {
    gateway.pendingCommits++;
    clock.after(chance.pick([0, 0, 1, world.longestCommitMs]), () => {
      gateway.pendingCommits--;
      drain();
    });
  }

  const scheduler = {
    ...lanes,
    isLocal: !isCluster,
    // Wake-ups and signals reach the gateway that has taken over, as they do in a cluster.
    wake: (job, at) => (gateway === world.gateway ? lanes : world.gateway.host?.scheduler)?.wake(job, at),
    start: (work) =>
      lanes.start(async (job) => {
        world.check(() => checkSlot(world, gateway, job));
        gateway.slots.set(job.run, job);
        await work(job);
        gateway.slots.delete(job.run);
      }),
  };

  const limits = new ModelLimits(clock);

  /** A node that loses its leases aborts its work. Here that reaches only the calls that wait behind a limit. */
  function withLeases(attempt) {
    const { limiter, availability } = limits.of(attempt);
    function enter(...parameters) {
      const turn = limiter.enter(...parameters);
      const waits = limiter.load.waiting > 0;
      return { ...turn, admitted: turn.admitted.then((may) => may && !(waits && gateway !== world.gateway)) };
    }
    return { availability, limiter: { enter } };
  }

  function publish(signal) {
    world.check(() => checkSignal(world, signal));
    for (const each of world.gateways) if (each.isAlive) each.hear(signal);
  }

  async function start() {
    const tools = scriptedTools(world, clock);
    const host = world.tamper(
      {
        settings,
        store: await sqliteStore(connection(world, gateway), {
          defer,
          // Gateways share one connection here, so no time may pass in a transaction.
          gather: (goOn) => goOn(),
          monotonic: clock.monotonic,
          memory: isCluster ? undefined : new RecordsInMemory(),
        }),
        scheduler,
        clock,
        allowance: world.allowance,
        startedAt: timeline.now,
        closing: closing.signal,
        // Not on the pool, whose timing no seed decides.
        schemas: {
          faultIn: async (schema) => faultInSchema(JSON.stringify(schema)),
          fit: async (schema, answer) => fitAnswer({ schema: JSON.stringify(schema), answer }),
        },
        scripts: simulatedInterpreters(world, clock),
        lifetimeOf: () => closing.signal,
        log: {
          debug() {},
          info() {},
          warn() {},
          error: (line) => /The store failed/.test(line) || world.fail(new Error(line)),
        },
        redact: (text) => text,
        redactContent: (text) => text,
        onToolCall: world.hasHook ? () => chance.pick([undefined, undefined, "allow", "ask", "deny"]) : undefined,
        bus: { publish, subscribe: bus.subscribe },
        transcripts: transcriptCache(),
        replies: new Map(),
        windowOf: (model) => model.contextWindow,
        callModel: scriptedModel(world, clock),
        limits: { of: withLeases, tryNow: (models) => limits.tryNow(models) },
        tools: { list: () => tools, ready: async () => {} },
      },
      gateway,
    );
    gateway.host = host;
    workers = startWorkers(host);
    stops = finishStops(host);
    await Promise.all([wakeUnfinished(host), stops.resumeStops(0)]);
    schedules = keepSchedules(host);
    gateway.isUp = true;
  }

  function die() {
    if (!gateway.isAlive) return;
    gateway.isAlive = false;
    gateway.isUp = false;
    if (world.gateway !== gateway) {
      // A cluster's sweep makes up for the signals and wake-ups that died with a node.
      if (world.gateway.isAlive) world.gateway.crash();
      return;
    }
    for (const other of world.gateways) other.isAlive = false;
    timeline.after(chance.pick(DOWNTIMES_MS), () => boot(world));
  }

  Object.assign(gateway, {
    hear: bus.publish,
    crash: die,
    async shutDown() {
      gateway.isUp = false;
      closing.abort();
      await schedules;
      await stops.close();
      await workers.close();
      await lanes.close();
      await gateway.host.store.close().catch(() => {});
      die();
    },
    /** Another gateway takes this one for dead, while its workers go on. */
    async beReplaced() {
      gateway.isUp = false;
      await lanes.close();
      note("a node was replaced");
      boot(world);
    },
  });
  world.gateway = gateway;
  world.gateways.push(gateway);
  note("start");
  start().catch((error) => (/The store failed/.test(error.message) ? die() : world.fail(error)));
}
