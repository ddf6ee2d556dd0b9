import fc from "fast-check";
import { expect, it } from "vitest";
import { handleFor } from "../../src/sessions/handles.ts";

const handlesOf = (parent, children) => Array.from({ length: children }, (_, index) => handleFor(parent, index + 1));

it("gives siblings different handles, even after every pair of words is used", () => {
  fc.assert(
    fc.property(fc.string({ unit: "grapheme" }), (parent) => new Set(handlesOf(parent, 3200)).size === 3200),
    { seed: 1, numRuns: 20 },
  );
});

it("makes a handle of two words, which cannot be taken for a list number or a key", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.integer({ min: 1, max: 1000 }), (parent, number) => {
      expect(handleFor(parent, number)).toMatch(/^[a-z]+-[a-z]+$/);
    }),
    { seed: 1 },
  );
});
