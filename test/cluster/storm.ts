import { storm } from "../chaos/storm.ts";
import { connect } from "../support/client.ts";
import { TOKEN } from "../support/home.ts";

/** The chaos run on a cluster. Clients connect to any node, and any one node is killed and started again. */
export function stormOn({ nodes, model }, kills) {
  const any = () => nodes[Math.floor(Math.random() * nodes.length)];
  async function kill() {
    const node = any();
    await node.stop("SIGKILL");
    if (node.process.status !== "SIGKILL") throw new Error(`a node exited by itself: ${node.process.stderr}`);
    await node.start();
    return 1;
  }
  return storm({ kills, model, kill, connect: () => connect(any().process.url, TOKEN) });
}
