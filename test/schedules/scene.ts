// What the tests of schedules share.
import { say, until, use } from "../support/gateway.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const withTool = { tools: { schedule: { enabled: true } } };

/** Once a day, and half a day from now, so that it comes only when a test skips ahead. */
export const DAILY = { cron: `0 ${(new Date().getUTCHours() + 12) % 24} * * *`, timeZone: "UTC" };

export const isFiring = ({ last }) => / The schedule \S+ fell due at /.test(last);
export const firingsOf = ({ calls }) => calls.filter(isFiring);

/** A message that ends in JSON becomes a call of `schedule`, whose result is the answer. */
export const relaying =
  (onFiring = (_call) => say("FIRED")) =>
  (call) => {
    if (isFiring(call)) return onFiring(call);
    if (call.body.messages.at(-1).role === "tool") return say(call.last);
    const args = /\{.*\}$/.exec(call.last);
    return args ? use("schedule", JSON.parse(args[0])) : say("heard");
  };

export const adding = (args) => JSON.stringify({ action: "add", message: "tea", ...args });

export const listed = async ({ client }, filter?) => (await client.request("schedules.list", filter)).schedules;

/** Resolves once `count` requests have ended in a conversation. */
export const ends = ({ client }, key, count) =>
  until(`${count} ends in ${key}`, () => {
    const ended = client.events("request.ended").filter(({ sessionKey }) => sessionKey === key);
    return ended.length >= count && ended;
  });
