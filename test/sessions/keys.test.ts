import fc from "fast-check";
import { expect, it } from "vitest";
import { Refusal } from "../../src/base/errors.ts";
import { mainKey, parseKey, subagentKey } from "../../src/sessions/keys.ts";

fc.configureGlobal({ seed: 1, numRuns: 300 });

const agentId = fc.stringMatching(/^[a-zA-Z0-9][a-zA-Z0-9_-]{0,63}$/);
const name = fc
  .string({ unit: "grapheme", minLength: 1, maxLength: 30 })
  .filter((text) => text === text.trim() && !/\p{Cc}/u.test(text));
const anyText = fc.string({ unit: "binary" });
const nearlyKey = fc
  .tuple(fc.constantFrom("agent:", "AGENT:", " agent:", ""), fc.oneof(agentId, anyText), fc.oneof(name, anyText))
  .map(([prefix, id, rest]) => `${prefix}${id}:${rest}`);

it("lower-cases the agent id, and keeps the name as it is", () => {
  fc.assert(
    fc.property(agentId, name, (id, rest) => {
      const lower = id.toLowerCase();
      expect(parseKey(` agent:${id}:${rest}\n`, "main")).toMatchObject({
        key: `agent:${lower}:${rest}`,
        agentId: lower,
      });
    }),
  );
});

it("gives any text one stored spelling that parses to itself, or a refusal", () => {
  fc.assert(
    fc.property(nearlyKey, (text) => {
      let parsed;
      try {
        parsed = parseKey(text, "main");
      } catch (error) {
        return void expect(error).toBeInstanceOf(Refusal);
      }
      expect(parseKey(parsed.key, "other")).toEqual(parsed);
      expect(parsed.agentId).toMatch(/^[a-z0-9][a-z0-9_-]{0,63}$/);
      expect(parsed.key.isWellFormed() && !parsed.key.includes("\0")).toBe(true);
    }),
  );
});

it("knows a sub-agent's key in any case, and takes no conversation for one", () => {
  fc.assert(
    fc.property(agentId, fc.uuid(), name, (id, uuid, peer) => {
      expect(parseKey(subagentKey(id, uuid), "main").isSubagent).toBe(true);
      expect(parseKey(subagentKey(id, uuid).toUpperCase(), "main").isSubagent).toBe(true);
      expect(parseKey(`agent:${id}:irc:direct:subagent:${peer}`, "main").isSubagent).toBe(false);
      expect(parseKey("main", id)).toEqual(parseKey(mainKey(id), "other"));
    }),
  );
});

it.each(["", "agent:main", "agent:main:", "agent::x", "agent:-a:x", "agent:a:x\0y", "agent:a:\ud800"])(
  "refuses %j",
  (text) => expect(() => parseKey(text, "main")).toThrow(/is not a session key/),
);

it("takes an id of 64 characters and a name of 400, and no more", () => {
  const parse = (id, rest) => () => parseKey(`agent:${"a".repeat(id)}:${"n".repeat(rest)}`, "main");
  expect(parse(64, 400)).not.toThrow();
  expect(parse(65, 400)).toThrow(Refusal);
  expect(parse(64, 401)).toThrow(Refusal);
});
