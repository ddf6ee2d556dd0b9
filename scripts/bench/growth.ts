// What ten times as much costs. Each figure is the ratio of the large case to the small one.
import { connect } from "../../test/support/client.ts";
import { TOKEN } from "../../test/support/home.ts";
import { say } from "../../test/support/model.ts";
import { treeScript } from "../../test/support/tree.ts";
import { median, repeat } from "./measure.ts";
import { ROOMY, withRig } from "./rig.ts";

/** The gateway's CPU time for `work`: the median of `times` goes. */
async function cpuFor(rig, times, work) {
  const costs = await repeat(times, async (index) => {
    const before = rig.cpuMs();
    await work(index);
    return rig.cpuMs() - before;
  });
  return median(costs);
}

async function agents(rig) {
  const cost = (name, depth) => {
    rig.script = treeScript({ fan: 10, depth });
    return cpuFor(rig, 3, (index) => rig.grow(`${name}${index}`));
  };
  await cost("warm", 3);
  return { "1,110 agents against 110, CPU": (await cost("large", 3)) / (await cost("small", 2)) };
}

async function transcript(rig) {
  const turns = (times) => cpuFor(rig, times, (index) => rig.time("long", `message ${index}`));
  await repeat(300, (index) => rig.time(`warm${index % 10}`, "hello"));
  await turns(90);
  const small = await turns(20);
  await turns(880);
  return { "A turn after 2,000 entries against 200, CPU": (await turns(20)) / small };
}

async function clients(rig) {
  rig.script = treeScript({ fan: 3, depth: 3 });
  const others = [];
  async function cost(total) {
    while (others.length + 1 < total) {
      const client = await connect(rig.url, TOKEN);
      client.socket.removeAllListeners("message");
      others.push(client);
    }
    return cpuFor(rig, 7, (index) => rig.grow(`c${total}x${index}`));
  }
  await repeat(20, (index) => rig.grow(`warm${index}`));
  const small = await cost(10);
  const large = await cost(100);
  for (const client of others) client.close();
  return { "A tree watched by 100 clients against 10, CPU": large / small };
}

async function reply(rig) {
  async function cost(words) {
    rig.script = () => say("word ".repeat(words));
    const { _socket: socket } = rig.client.socket;
    const before = socket.bytesRead;
    const times = await repeat(5, (index) => rig.time(`r${words}x${index}`, "go"));
    return { ms: median(times), bytes: socket.bytesRead - before };
  }
  await cost(20_000);
  const [small, large] = [await cost(10_000), await cost(100_000)];
  return {
    "A reply of 100,000 words against 10,000, time": large.ms / small.ms,
    "The same, bytes to the client": large.bytes / small.bytes,
  };
}

export async function growth() {
  const figures = {};
  for (const part of [agents, transcript, clients, reply])
    Object.assign(figures, await withRig({ config: ROOMY }, part));
  return figures;
}
