// Debian's ngircd, with people on bare sockets so that a test sees each line as it is relayed.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Feed, type Network } from "./network.ts";
import { serve } from "./server.ts";

const PASSWORD = "right-secret";
const NICK = "ramify";
const GROUP = "#team";

const settings = (port) => `[Global]
Name = irc.test
Info = test
Listen = 127.0.0.1
Ports = ${port}
Password = ${PASSWORD}
MotdPhrase = hello
[Limits]
MaxConnectionsIP = 0
MaxPenaltyTime = 0
[Options]
DNS = no
Ident = no
PAM = no
[Operator]
Name = operator
Password = ${PASSWORD}
`;

export async function startIrc(): Promise<Network> {
  // ngircd cannot pick a port for itself.
  const { port, close: release } = await serve();
  await release();
  const folder = await mkdtemp(join(tmpdir(), "ramify-irc-"));
  await chmod(folder, 0o755);
  await writeFile(join(folder, "ngircd.conf"), settings(port));
  const server = spawn("ngircd", ["--nodaemon", "--config", join(folder, "ngircd.conf")]);
  const exited = once(server, "exit");
  await new Promise((resolve, reject) => {
    let log = "";
    server.stdout.on("data", (data) => {
      log += data;
      if (log.includes("Now listening")) resolve();
    });
    exited.then(() => reject(new Error(`ngircd ended:\n${log}`)), reject);
  });

  const posts = new Feed();
  async function enter(nick) {
    const socket = connect(port, "127.0.0.1").setNoDelay();
    const lines = new Feed();
    const reader = createInterface({ input: socket, crlfDelay: Infinity }).on("error", () => {});
    reader.on("line", (wire) => {
      const [, target, text] = new RegExp(`^:${NICK}!\\S+ PRIVMSG (\\S+) :(.*)`, "s").exec(wire) ?? [];
      if (wire.startsWith("PING")) socket.write(`${wire.replace("PING", "PONG")}\r\n`);
      // Everyone in the channel sees a post there; one of them reports it.
      if (target === nick || (target === GROUP && nick === "alice")) {
        posts.push({ place: { kind: target === GROUP ? "group" : "direct", id: target }, text, buttons: [], wire });
      }
      lines.push(wire);
    });
    socket.write(`PASS ${PASSWORD}\r\nNICK ${nick}\r\nUSER ${nick} 0 * :${nick}\r\nJOIN ${GROUP}\r\n`);
    await lines.next((line) => line.includes(" 366 "));
    return { socket, lines };
  }
  const [alice, bob] = await Promise.all([enter("alice"), enter("bob")]);
  const people = { alice, bob };

  const config = { host: "127.0.0.1", port, tls: false, nick: NICK, password: PASSWORD, channels: [GROUP] };
  return {
    name: "irc",
    config,
    badConfig: { ...config, password: "wrong-secret" },
    group: GROUP,
    senderId: (person) => `${person}!~${person}@127.0.0.1`,
    posts,
    async say(person, words, { in: where = "direct", mention } = {}) {
      const direct = (where.kind ?? where) === "direct";
      const { socket, lines } = people[person];
      socket.write(`PRIVMSG ${direct ? NICK : GROUP} :${mention ? `${NICK}: ` : ""}${words}\r\nPING said\r\n`);
      await lines.next((line) => line.includes(" PONG "));
      return direct ? { kind: "direct", id: person } : { kind: "group", id: GROUP };
    },
    drop: () => void bob.socket.write(`OPER operator ${PASSWORD}\r\nKILL ${NICK} :dropped\r\n`),
    async close() {
      for (const { socket } of [alice, bob]) socket.destroy();
      server.kill("SIGKILL");
      await exited;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
