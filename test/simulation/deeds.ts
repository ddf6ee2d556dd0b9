// What people, clients and operators do to a gateway, through the same functions as the server and the channels.
import { OPERATOR } from "../../src/people/principal.ts";
import { removeExpired } from "../../src/runs/stopping/retention.ts";
import { methods } from "../../src/server/methods.ts";
import { checkStopped } from "./outside.ts";

export const DEEDS = {
  message: 6,
  steer: 4,
  retry: 1,
  stop: 1,
  kill: 2,
  abort: 2,
  reset: 1,
  delete: 1,
  approve: 1,
  "config edit": 2,
  retention: 1,
  crash: 1,
  shutdown: 1,
  takeover: 1,
  "full disk": 1,
};

const CONVERSATIONS = ["agent:main:main", "agent:main:main", "agent:main:main", "agent:main:other"];
const GUEST = {
  principal: { kind: "sender", sender: { channel: "irc", id: "guest", name: "Guest" } },
  route: { channel: "irc", place: { kind: "direct", id: "guest" } },
};

export async function act(world, deed, send) {
  const { chance, gateway, ledger, name } = world;
  const { host } = gateway;
  const call = (method, params) => methods[method].call(params, { host, principal: OPERATOR });
  const say = (sessionKey, text) =>
    send({
      sessionKey,
      principal: OPERATOR,
      text,
      steer: chance.oneIn(2),
      idempotencyKey: /^message/.test(text) ? text : name("key"),
      ...chance.pick([{}, {}, GUEST, { unattended: true }]),
    });
  const conversation = chance.pick(CONVERSATIONS);
  const child = chance.pick([...ledger.sessions.values()].filter(({ key, root }) => key !== root));
  const key = chance.pick([conversation, child?.key ?? conversation]);
  const byCommand = chance.oneIn(2);

  switch (child || !["steer", "kill"].includes(deed) ? deed : "message") {
    case "message":
      return say(conversation, name("message"));
    case "steer":
      return byCommand
        ? say(child.root, `/subagents send ${child.key} ${name("message")}`)
        : say(child.key, name("message"));
    case "kill":
      return byCommand
        ? say(child.root, `/subagents kill ${child.key}`)
        : call("subagents.kill", { target: child.key });
    case "stop": {
      if (byCommand) return say(key, "/stop");
      const before = [...ledger.liveRuns];
      await call("sessions.abort", { key });
      return world.check(() => checkStopped(world, key, before));
    }
    case "retry":
      return say(conversation, "/retry");
    case "abort":
      return call("chat.abort", { runId: chance.pick([...ledger.liveRuns, ...ledger.requests.keys(), "none"]) });
    case "reset":
      return byCommand ? say(key, "/reset") : call("sessions.reset", { key });
    case "delete":
      return call("sessions.delete", { key });
    case "approve":
      return answerApproval(world, chance.pick([...ledger.approvals.keys(), "none"]));
    case "config edit":
      return world.settings.edit();
    case "retention":
      return removeExpired(host);
    case "crash":
      return gateway.crash();
    case "shutdown":
      return gateway.shutDown();
    case "takeover":
      return world.isCluster ? gateway.beReplaced() : gateway.crash();
    case "full disk":
      return world.weather.fillDisk();
  }
}

export const answerApproval = ({ gateway: { host }, chance }, id) =>
  methods["approvals.resolve"].call(
    { id, approved: !chance.oneIn(4), always: chance.oneIn(4) },
    { host, principal: OPERATOR },
  );
