import { expect, it } from "vitest";
import { NO_TROUBLE, planAttempt, restAfter } from "../../src/models/attempts.ts";

const NOW = 1_000_000;
const ALL = ["big a", "big b", "small a"];

function attemptOf(name) {
  const [ref, id] = name.split(" ");
  return { model: { ref }, credential: { id } };
}

function failed(name, kind, retryAfterMs) {
  const [model, credential] = name.split(" ");
  return { model, credential, kind, message: kind, retryAfterMs };
}

const resting = (ms, firm = false) => ({ until: NOW + ms, firm });

const planOf = ({ attempts = ALL, rests = {}, random = 1, ...trouble }) =>
  planAttempt(
    attempts.map(attemptOf),
    { ...NO_TROUBLE, ...trouble },
    {
      rests: new Map(Object.entries(rests)),
      now: NOW,
      random: () => random,
    },
  );

function inWords(plan) {
  if (plan.do === "call") return `call ${plan.attempt.model.ref} ${plan.attempt.credential.id}`;
  return plan.do === "wait" ? `wait ${plan.trouble.retryAt - NOW}` : `fail: ${plan.message}`;
}

const alone = (kind, retryAfterMs) => ({ attempts: ["big a"], faults: [failed("big a", kind, retryAfterMs)] });

it.each([
  ["the first profile goes first", {}, "call big a"],
  ["a bad key moves to the next profile", { faults: [failed("big a", "credential")] }, "call big b"],
  ["so does a 429", { faults: [failed("big a", "rate")] }, "call big b"],
  ["then comes the fallback", { faults: [failed("big a", "rate"), failed("big b", "rate")] }, "call small a"],
  ["a 5xx skips the model's other profiles", { faults: [failed("big a", "transient")] }, "call small a"],
  ["so does a 400", { faults: [failed("big a", "rejected")] }, "call small a"],
  ["a resting profile is passed over", { rests: { "big a": resting(1) } }, "call big b"],
  ["until its rest is over", { rests: { "big a": resting(0) } }, "call big a"],
  [
    "when all rest, the one that is back soonest is tried",
    { rests: { "big a": resting(9), "big b": resting(5), "small a": resting(7) } },
    "call big b",
  ],
  ["unless the provider asked for the rest", { attempts: ["big a"], rests: { "big a": resting(9, true) } }, "wait 9"],
  ["a 400 is not retried", alone("rejected"), "fail: big: rejected"],
  ["nor is a bad key", alone("credential"), "fail: big: credential"],
  ["a 5xx is, after a pause", alone("transient"), "wait 500"],
  ["which chance may halve", { ...alone("transient"), random: 0 }, "wait 250"],
  ["and each retry doubles", { ...alone("transient"), retries: 3 }, "wait 4000"],
  ["four retries are all", { ...alone("transient"), retries: 4 }, "fail: big: transient (after 4 retries)"],
  ["Retry-After is honoured up to five minutes", alone("rate", 300_000), "wait 300000"],
  ["and is a failure past that", alone("rate", 300_001), "fail: big: rate"],
  ["a pause outlasts an early wake-up", { retryAt: NOW + 40 }, "wait 40"],
  ["and ends on time", { retryAt: NOW }, "call big a"],
  ["nothing to try is a failure", { attempts: [] }, "fail: "],
])("%s", (_, situation, plan) => expect(inWords(planOf(situation))).toBe(plan));

it("forgets a passing fault for the next round, but not a bad key", () => {
  const faults = [failed("big a", "credential"), failed("big b", "rate"), failed("small a", "transient")];
  const { trouble } = planOf({ faults });
  expect(trouble.retries).toBe(1);
  expect(inWords(planOf({ ...trouble, retryAt: NOW }))).toBe("call big b");
});

it.each([
  [{ kind: "credential" }, resting(300_000)],
  [{ kind: "rate" }, resting(60_000)],
  [{ kind: "rate", retryAfterMs: 2000 }, resting(2000, true)],
  [{ kind: "rate", retryAfterMs: 3_600_000 }, resting(3_600_000)],
  [{ kind: "transient" }, undefined],
])("rests a profile after %j", (fault, rest) => expect(restAfter(fault, NOW)).toEqual(rest));
