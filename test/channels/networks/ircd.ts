// Debian's two IRC servers, each on a loopback port of its own, and people on bare sockets who see each line as it is.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtemp, rm, writeFile } from "node:fs/promises";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { freePort } from "../../support/port.ts";
import { Feed } from "./network.ts";

export const PASSWORD = "right-secret";

/** Connects, answers PINGs, and keeps every line. */
function dial(port, onLine) {
  const socket = connect(port, "127.0.0.1").setNoDelay();
  const lines = new Feed<string>();
  const write = (...sent) => socket.write(sent.map((line) => `${line}\r\n`).join(""));
  createInterface({ input: socket, crlfDelay: Infinity })
    .on("error", () => {})
    .on("line", (line) => {
      if (line.startsWith("PING")) write(line.replace("PING", "PONG"));
      onLine?.(line);
      lines.push(line);
    });
  return { lines, write, sees: (pattern) => lines.next((line) => pattern.test(line)) };
}

async function startServer(program, flags, settings, ready) {
  const port = await freePort();
  const folder = await mkdtemp(join(tmpdir(), "ramify-irc-"));
  await chmod(folder, 0o755);
  await writeFile(join(folder, "ircd.conf"), settings(port));
  const server = spawn(program, [...flags, "--config", join(folder, "ircd.conf")]);
  const exited = once(server, "exit");
  await new Promise((resolve, reject) => {
    let log = "";
    server.stdout.on("data", (data) => {
      log += data;
      if (ready.test(log)) resolve();
    });
    exited.then(() => reject(new Error(`${program} ended:\n${log}`)), reject);
  });
  return {
    port,
    async enter(nick, { caps, onLine } = {}) {
      const { lines, write, sees } = dial(port, onLine);
      const asking = caps ? [`CAP REQ :${caps}`, "CAP END"] : [];
      write(`PASS ${PASSWORD}`, ...asking, `NICK ${nick}`, `USER ${nick} 0 * :${nick}`);
      await sees(/ (376|422) /);
      return {
        lines,
        write,
        sees,
        /** Resolves once the server has dealt with the lines. */
        async does(...sent) {
          write(...sent, "PING done");
          await sees(/ PONG /);
        },
      };
    },
    async close() {
      server.kill("SIGKILL");
      await exited;
      await rm(folder, { recursive: true, force: true });
    },
  };
}

export function startNgircd() {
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
  return startServer("ngircd", ["--nodaemon"], settings, /Now listening/);
}

export const IRCV3 = "cap ircv3_batch ircv3_servertime ircv3_ctctags ircv3_msgid ircv3_echomessage botmode";

/** `modules` has their names with spaces between them, and `more` is added to the config. */
export function startInspircd(modules = IRCV3, more = "") {
  const settings = (port) => `<server name="irc.test" description="test" network="test" id="001">
<bind address="127.0.0.1" port="${port}" type="clients">
<connect allow="*" resolvehostnames="no" useident="no" localmax="99" globalmax="99" threshold="999" recvq="65536">
<dns server="127.0.0.1">
<performance clonesonconnect="no">
<class name="all" commands="*" privs="*" usermodes="*" chanmodes="*">
<type name="all" classes="all">
<oper name="operator" password="${PASSWORD}" host="*@*" type="all">
${modules.replace(/\S+/g, '<module name="$&">')}
${more}
`;
  return startServer("inspircd", ["--nofork", "--nopid", "--nolog", "--runasroot"], settings, /is now running/);
}

/** InspIRCd leaves SASL to a linked server. This one stands in for that, and knows one account. */
export async function startInspircdWithLogins(account, password) {
  const port = await freePort();
  const server = await startInspircd(
    `${IRCV3} spanningtree services_account sasl`,
    `<bind address="127.0.0.1" port="${port}" type="servers">
<link name="services.test" ipaddr="127.0.0.1" port="${port}" allowmask="127.0.0.1" sendpass="link" recvpass="link">
<uline server="services.test">
<sasl target="services.test" requiressl="no">`,
  );
  const { write, sees } = dial(port, (line) => {
    const [, user, step, data] = /ENCAP \S+ SASL (\S+) \S+ ([SC]) :?(\S+)/.exec(line) ?? [];
    const answer = (words) => write(`:00A ENCAP 001 SASL 00A ${user} ${words}`);
    if (/^:001 PING/.test(line)) write(":00A PONG 001");
    if (step === "S") answer("C +");
    if (step !== "C") return;
    const isRight = atob(data) === `${account}\0${account}\0${password}`;
    if (isRight) write(`:00A METADATA ${user} accountname :${account}`);
    answer(isRight ? "D S" : "D F");
  });
  write("CAPAB START 1205", "CAPAB END", "SERVER services.test link 0 00A :test");
  await sees(/^SERVER /);
  write(":00A BURST", ":00A ENDBURST", ":00A PING 001");
  await sees(/ PONG /);
  return server;
}
