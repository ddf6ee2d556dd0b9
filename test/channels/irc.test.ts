// A whole gateway against InspIRCd and ngircd.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { casefold } from "../../src/channels/networks/irc/names.ts";
import { gateway, latch, say, until } from "../support/gateway.ts";
import { needs } from "../support/needs.ts";
import { freePort } from "../support/port.ts";
import { startProxy } from "../support/proxy.ts";
import { IRCV3, PASSWORD, startInspircd, startInspircdWithLogins, startNgircd } from "./networks/ircd.ts";

const CAPS = "message-tags";
const echo = ({ last }) => say(`Heard ${last.match(/\w+/g).at(-1)}`);

/** A server with alice in #team. */
async function serverWithAlice(starting, how?) {
  const server = await starting;
  onTestFinished(server.close);
  const alice = await server.enter("alice", how);
  await alice.does("JOIN #team");
  return { server, alice };
}

async function botOn({ port }, keys = {}, { config, ...options } = {}) {
  const irc = { host: "127.0.0.1", port, tls: false, nick: "ramify", password: PASSWORD, channels: ["#team"] };
  const access = { allowFrom: ["alice!*@*"], groups: { "#team": {} } };
  const run = await gateway({
    script: echo,
    ...options,
    config: { channels: { irc: { ...irc, ...access, ...keys } }, ...config },
  });
  return Object.assign(run, {
    logged: (text, from = 0) => until(`"${text}" in the log`, () => run.log().includes(text, from)),
    state: async () => (await run.client.request("health")).channels.irc,
    heard: () => run.model.calls.map(({ last }) => last),
  });
}

async function online(...args) {
  const bot = await botOn(...args);
  await bot.logged("Channel irc: connected");
  return bot;
}

/** Says something, and gives the next message that this person sees. */
async function ask(person, target, text, tags = "") {
  person.write(`${tags}PRIVMSG ${target} :${text}`);
  return (await person.sees(/ PRIVMSG /)).replace(/^.*?:([^!: ]+)!\S+ PRIVMSG/, "$1");
}

/** A server that is a script, for what neither real one does. `answer` gives the lines for each that it gets. */
async function scripted(answer) {
  const server = createServer((socket) => {
    socket.on("error", () => {});
    socket.on("data", (data) => {
      for (const line of `${data}`.trim().split("\r\n")) {
        const pong = line.startsWith("PING") ? [`:irc.test PONG irc.test ${line.slice(5)}`] : [];
        const welcome = line.startsWith("USER") ? [":irc.test 001 ramify :Welcome"] : [];
        socket.write([...welcome, ...pong, ...(answer(line) ?? []), ""].join("\r\n"));
      }
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return server.address();
}

it.each([
  ["ascii", "#Éa[\\]^"],
  ["rfc1459", "#Éa{|}~"],
  ["strict-rfc1459", "#Éa{|}^"],
  ["rfc1459-strict", "#Éa{|}^"],
  ["rfc7613", "#éa[\\]^"],
  ["something-new", "#Éa[\\]^"],
])("folds a name as CASEMAPPING=%s says", (mapping, folded) => expect(casefold("#ÉA[\\]^", mapping)).toBe(folded));

for (const [program, start] of Object.entries({ inspircd: startInspircd, ngircd: startNgircd })) {
  needs(program)(`on ${program}`, () => {
    it("keeps #Équipe and #équipe apart, with their rules and their bindings", async () => {
      const { server, alice } = await serverWithAlice(start());
      await alice.does("JOIN #Équipe,#équipe");
      const config = {
        agents: { entries: { main: {}, other: {} } },
        bindings: [{ agentId: "other", match: { channel: "irc", peer: { kind: "group", id: "#ÉQUIPE" } } }],
      };
      const groups = { "#Équipe": {}, "#équipe": { requireMention: false } };
      const bot = await online(server, { channels: Object.keys(groups), groups }, { config });
      expect(await ask(alice, "#Équipe", "ramify: upper")).toBe("ramify #Équipe :Heard upper");
      expect(await ask(alice, "#équipe", "lower")).toBe("ramify #équipe :Heard lower");
      const { sessions } = await bot.client.request("sessions.list");
      expect(
        sessions
          .map(({ key }) => key)
          .filter((key) => key.includes("#"))
          .sort(),
      ).toEqual(["agent:main:irc:group:#équipe", "agent:other:irc:group:#Équipe"]);
    });

    it("answers under a spare nick while its own is taken, and takes that back", async () => {
      const { server, alice } = await serverWithAlice(start());
      const [holder] = await Promise.all([server.enter("ramify"), server.enter("ramify1")]);
      const bot = await online(server);
      expect(bot.log()).toContain("The nick ramify is taken. The bot is ramify2 until it is free.");
      expect(await ask(alice, "#team", "ramify2: one")).toBe("ramify2 #team :Heard one");
      holder.write("QUIT");
      await alice.sees(/^:ramify2\S+ NICK :?ramify$/);
      expect(await ask(alice, "ramify", "two")).toBe("ramify alice :Heard two");
    });

    it("says which channel refuses it, works elsewhere, and joins once it may, with the reply that waited", async () => {
      const { server, alice } = await serverWithAlice(start());
      await alice.does("MODE #team +nk right-key");
      const schedules = { s: { cron: "@hourly", message: "news", deliver: { channel: "irc", to: "#team" } } };
      const bot = await online(server, { channels: ["#team wrong-key"] }, { config: { schedules } });
      expect(await bot.state()).toMatch(/^failed: .*refused #team \(475 .*channels\.irc\.channels/);
      expect(await ask(alice, "ramify", "one")).toBe("ramify alice :Heard one");
      bot.clock.skip(3_600_000);
      await bot.logged("A reply will be tried again");
      await alice.does("MODE #team -k right-key");
      await alice.sees(/PRIVMSG #team :Heard/);
      // The reply counts as waiting until a moment after alice has it.
      await expect.poll(bot.state).toBe("connected");
      expect(bot.log()).not.toContain("wrong-key");
    });

    it("runs two accounts in one channel, and neither answers the other", async () => {
      const { server, alice } = await serverWithAlice(start());
      const accounts = { work: { nick: "worker", password: PASSWORD } };
      const bot = await online(server, { accounts }, { script: () => say("Ask worker or ramify") });
      await bot.logged("Channel irc/work: connected");
      expect(await ask(alice, "#team", "ramify: one")).toMatch(/^ramify #team/);
      expect(await ask(alice, "#team", "worker: two")).toMatch(/^worker #team/);
      expect(await ask(alice, "#team", "ramify: three")).toMatch(/^ramify #team/);
      expect(bot.heard().map((text) => text.split(" ").at(-1))).toEqual(["one", "two", "three"]);
    });
  });
}

needs("inspircd")("on inspircd alone", () => {
  it.each([
    ["in a batch", IRCV3],
    ["with nothing to mark it", ""],
  ])("runs no request from a history that is replayed %s", async (_, modules) => {
    const { server, alice } = await serverWithAlice(
      startInspircd(`${modules} chanhistory sajoin`, '<chanhistory prefixmsg="no" bots="yes">'),
    );
    await alice.does("JOIN #other", "MODE #team +H 10:1d", "MODE #other +H 10:1d", "PRIVMSG #other :ramify: old");
    const bot = await online(server, { groups: { "*": {} } });
    await ask(alice, "#team", "ramify: first");
    await bot.restart();
    await bot.logged("Channel irc: connected");
    expect(await ask(alice, "#team", "ramify: second")).toBe("ramify #team :Heard second");

    await alice.does(`OPER operator ${PASSWORD}`, "SAJOIN ramify #other");
    // The bot's PING after the join is ahead of this answer.
    await ask(alice, "ramify", "third");
    expect(await ask(alice, "#other", "ramify: fourth")).toBe("ramify #other :Heard fourth");
    expect(
      bot
        .heard()
        .join(" ")
        .match(/first|second|third|fourth|old/g),
    ).toEqual(["first", "second", "third", "fourth"]);

    const bob = await server.enter("bob");
    await bob.does("JOIN #team,#other");
    expect(bob.lines.all.join()).toMatch(/ramify: first.*ramify: old/);
  });

  it("knows a channel by the config's spelling where [ and { are one letter", async () => {
    const { server, alice } = await serverWithAlice(startInspircd(IRCV3, '<options casemapping="rfc1459">'));
    await alice.does("JOIN #A{b}");
    await online(server, { nick: "bot[1]", channels: ["#a[b]"], groups: { "#a[b]": {} } });
    expect(await ask(alice, "#A{b}", "BOT{1}: one")).toBe("bot[1] #A{b} :Heard one");
  });

  it("logs in through SASL, and so joins a channel for those with an account", async () => {
    const { server, alice } = await serverWithAlice(startInspircdWithLogins("ramify", PASSWORD));
    await alice.does("MODE #team +R");
    const bot = await online(server);
    expect(await ask(alice, "#team", "ramify: one")).toBe("ramify #team :Heard one");
    expect(bot.log()).not.toContain("not logged in");
  });

  it("says that SASL failed, and that a channel then answers 477", async () => {
    const { server, alice } = await serverWithAlice(startInspircdWithLogins("ramify", "another"));
    await alice.does("MODE #team +R");
    const bot = await online(server);
    expect(bot.log()).toMatch(/not logged in as ramify \(SASL authentication failed\)\. Check channels\.irc\.password/);
    expect(bot.log()).toMatch(/refused #team \(477 .*account.*Check channels\.irc\.password/);
    expect(await bot.state()).toMatch(/^failed: .*477/);
    expect(bot.log()).not.toContain(PASSWORD);
    expect(await ask(alice, "ramify", "one")).toBe("ramify alice :Heard one");
  });

  it("does not count a reply as sent to someone who takes no messages", async () => {
    const { server, alice } = await serverWithAlice(startInspircd("callerid"));
    const held = latch();
    const bot = await online(server, {}, { script: () => held.then(() => say("Late")) });
    await alice.does("PRIVMSG ramify :one", "MODE alice +g", "ACCEPT -ramify");
    held.open();
    await bot.logged("refused alice (716 ");
  });

  it("shows that it types before the model has answered, and as a bot", async () => {
    const { server, alice } = await serverWithAlice(startInspircd(), { caps: CAPS });
    const held = latch();
    await online(server, {}, { script: () => held.then(() => say("Done")) });
    alice.write("PRIVMSG #team :ramify: go");
    const tags = (await alice.sees(/:ramify!\S+ TAGMSG :?#team/)).split(" ")[0].split(/[@;]/);
    expect(tags).toEqual(expect.arrayContaining(["+typing=active", "bot"]));
    held.open();
    await alice.sees(/PRIVMSG #team :Done/);
  });

  it("ignores whoever the server tags as a bot", async () => {
    const { server, alice } = await serverWithAlice(startInspircd());
    const bot = await online(server);
    await alice.does("MODE alice +B", "PRIVMSG #team :ramify: beep", "MODE alice -B");
    await ask(alice, "#team", "ramify: one");
    expect(bot.heard()).toEqual([expect.not.stringContaining("beep")]);
  });

  it("gives the line that a reply answers, from that chat only, and takes a reply to itself for a mention", async () => {
    const { server, alice } = await serverWithAlice(startInspircd(), { caps: CAPS });
    const bot = await online(server, {}, { script: () => say("Yes") });
    const bob = await server.enter("bob");
    const replyTo = (line) => `@+draft/reply=${/msgid=([^; ]+)/.exec(line)[1]} `;
    await bob.does("JOIN #team", "PRIVMSG #team :It rains");
    const toBob = replyTo(await alice.sees(/It rains/));
    await ask(alice, "#team", "ramify: true?", toBob);
    await ask(alice, "#team", "why?", replyTo(alice.lines.all.findLast((line) => line.endsWith(":Yes"))));
    await ask(alice, "ramify", "and this?", toBob);
    expect(bot.heard()).toEqual([
      expect.stringMatching(/true\?\W+In reply to "bob":\W+It rains\W+$/),
      expect.stringMatching(/why\?\W+In reply to you:\W+Yes\W+$/),
      "and this?",
    ]);
  });

  needs("openssl")("with TLS", () => {
    async function secureServer() {
      const folder = mkdtempSync(join(tmpdir(), "ramify-irc-tls-"));
      onTestFinished(() => rmSync(folder, { recursive: true }));
      const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem";
      const subject = "-subj /CN=irc.test -addext subjectAltName=DNS:irc.test,IP:127.0.0.1";
      execFileSync("openssl", `${request} ${subject}`.split(" "), { cwd: folder, stdio: "ignore" });
      const [port, cert] = [await freePort(), join(folder, "cert.pem")];
      const more = `<sslprofile name="tls" provider="gnutls" certfile="${cert}" keyfile="${folder}/key.pem" dhfile="">
<bind address="127.0.0.1" port="${port}" type="clients" sslprofile="tls">`;
      return { port, cert, ...(await serverWithAlice(startInspircd("ssl_gnutls", more))) };
    }

    it("connects only with a certificate that it trusts", async () => {
      const { port, cert, alice } = await secureServer();
      await (await botOn({ port }, { tls: true })).logged("self-signed certificate");
      await online({ port }, { tls: true }, { separate: true, env: { NODE_EXTRA_CA_CERTS: cert } });
      expect(await ask(alice, "ramify", "one")).toBe("ramify alice :Heard one");
    });

    it("goes through the proxy, which reads nothing, and checks the certificate's name there too", async () => {
      const { port, cert, alice } = await secureServer();
      const proxy = await startProxy({ names: ["irc.test", "other.test"] });
      const env = { NODE_EXTRA_CA_CERTS: cert, HTTPS_PROXY: proxy.url };
      const accounts = { wrong: { host: "other.test" }, barred: { host: "barred.test" } };
      const bot = await online({ port }, { tls: true, host: "irc.test", accounts }, { separate: true, env });
      expect(await ask(alice, "ramify", "one")).toBe("ramify alice :Heard one");
      expect(proxy.sent()).not.toMatch(/PRIVMSG|secret/);
      await bot.logged("does not match certificate");
      await bot.logged("the proxy failed: it answered 403; to go without it, add the host to NO_PROXY");
      expect(bot.log()).not.toContain("secret");
    });
  });
});

needs("ngircd")("on ngircd alone", () => {
  it("hears a line that the sender's client cut in two as one message", async () => {
    const { server, alice } = await serverWithAlice(startNgircd());
    const bot = await online(server);
    alice.write(`PRIVMSG #team :ramify: ${"long ".repeat(70)}cut`, "PRIVMSG #team :rest");
    await alice.sees(/Heard rest/);
    expect(bot.heard()).toEqual([expect.stringMatching(/long cut\n> rest$/)]);
  });

  it.each([
    ["through HTTP_PROXY", "", true],
    ["past the proxy to a host in NO_PROXY", "127.0.0.1", false],
  ])("goes %s, and sends no typing to a server without tags", async (_, NO_PROXY, isProxied) => {
    const { server, alice } = await serverWithAlice(startNgircd());
    const proxy = await startProxy();
    await online(server, {}, { separate: true, env: { HTTP_PROXY: proxy.url, NO_PROXY } });
    expect(await ask(alice, "ramify", "one")).toBe("ramify alice :Heard one");
    expect(proxy.sent().includes("PRIVMSG alice")).toBe(isProxied);
    expect(proxy.sent()).not.toContain("TAGMSG");
  });
});

describe("on a scripted server", () => {
  const from = (text) => `:alice!a@host PRIVMSG ramify :${text}`;

  it("runs nothing that a bouncer plays back, at the login or later in a batch", async () => {
    const answered = latch();
    const server = await scripted((line) => {
      if (line.startsWith("PRIVMSG")) answered.open();
      if (line.startsWith("USER")) return [from("old")];
      if (!line.startsWith("JOIN")) return [];
      return ["BATCH +a znc.in/playback ramify", `@batch=a ${from("older")}`, "BATCH -a", from("new")];
    });
    const bot = await online(server);
    await answered;
    expect(bot.heard()).toEqual(["new"]);
  });

  it("outlives a line that its library throws at, and one without an end", async () => {
    const faults = [[":alice!a@host PRIVMSG"], ["x".repeat(200_000)]];
    const server = await scripted((line) => (line.startsWith("USER") ? faults.shift() : []));
    const bot = await botOn(server, {}, { separate: true });
    await bot.logged("Its library failed");
    await bot.logged("too long for IRC");
    await bot.logged("Channel irc: connected", bot.log().indexOf("too long for IRC"));
    expect(await bot.state()).toBe("connected");
  });
});
