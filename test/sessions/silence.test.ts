import fc from "fast-check";
import { expect, it } from "vitest";
import { SilenceFilter, visible } from "../../src/sessions/silence.ts";

fc.configureGlobal({ seed: 1, numRuns: 1000 });

const join = (pieces) => pieces.join("");
const some = (...pieces) => fc.array(fc.constantFrom(...pieces), { maxLength: 3 }).map(join);
const space = some(" ", "\n", "\t", "\r\n");
const quotes = some('"', "'", "`", "*", "_", "“", "”");
const token = fc.tuple(quotes, fc.constantFrom("NO_REPLY", "no_reply"), some(".", "*"), quotes).map(join);
const pieces = [
  "NO_REPLY",
  "no_reply",
  "NO",
  "N",
  "_REPLY",
  "\n",
  "\r\n",
  " ",
  "    ",
  "\t",
  "**",
  '"',
  ".",
  "word",
  "😀",
];
const anyReply = fc.array(fc.constantFrom(...pieces), { maxLength: 14, size: "max" }).map(join);
const cuts = fc.array(fc.integer({ min: 0, max: 6 }), { maxLength: 60, size: "max" });

function streamed(reply, lengths) {
  const filter = new SilenceFilter();
  let at = 0;
  const shown = lengths.map((length) => {
    at += length;
    return filter.push(reply.slice(at - length, at));
  });
  return join(shown) + filter.push(reply.slice(at)) + filter.end();
}

it("streams just what it shows of the whole reply, however that is cut", () => {
  fc.assert(
    fc.property(anyReply, cuts, (reply, lengths) => void expect(streamed(reply, lengths)).toBe(visible(reply))),
  );
});

it("lets out nothing of a silent reply", () => {
  fc.assert(
    fc.property(fc.tuple(space, token, space).map(join), cuts, (reply, lengths) => streamed(reply, lengths) === ""),
  );
});

it("drops the token from a reply's first or last line, and keeps it anywhere else", () => {
  const texts = fc.constantFrom(
    "No.",
    "NO_REPLY is a token",
    "I said NO_REPLY",
    "a\n\nNO_REPLY\n  b",
    "NO_REPLYING",
    "N",
  );
  fc.assert(
    fc.property(texts, token, space, cuts, (text, silent, gap, lengths) => {
      expect(streamed(`${silent}\n${gap}${text}`, lengths)).toBe(text);
      expect(streamed(`${text}${gap}\n${silent}${gap}`, lengths)).toBe(text);
    }),
  );
});

it("holds back no text that cannot become the token", () => {
  const filter = new SilenceFilter();
  expect(["N", "O", "T", " now"].map((chunk) => filter.push(chunk))).toEqual(["", "", "NOT", " now"]);
});
