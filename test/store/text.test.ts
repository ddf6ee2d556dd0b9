import { expect, it } from "vitest";
import { child, delegate, resultIn } from "../e2e/scene.ts";
import { gateway, MAIN, say, steps, textOf, use } from "../support/gateway.ts";

const ODD = "a\0b \ud800 \udfff 🦆 '; DROP TABLE runs; -- \\u0000 $& {text} end";

it("keeps text with NUL and lone surrogates whole, on its way down a tree and up again, through a restart", async () => {
  const run = await gateway({
    script: steps({
      m: [
        delegate(`@@a ${ODD}`),
        use("memory_save", { text: ODD }),
        say(ODD),
        use("memory_search", { query: "" }),
        say("ok"),
      ],
      a: say(ODD),
    }),
  });
  expect((await run.client.finish(MAIN, `@@m ${ODD}`)).text).toBe(ODD);
  const { sessionKey } = await child(run.client, "a");
  const { client, model } = await run.restart();
  expect((await client.history(sessionKey)).map(textOf)).toEqual([`@@a ${ODD}`, ODD]);
  await client.finish(MAIN, "again");
  const last = model.calls.at(-1);
  expect(textOf(last.body.messages[1])).toBe(`@@m ${ODD}`);
  expect([JSON.parse(last.results[0]).text, resultIn(last).notes[0].text]).toEqual([ODD, ODD]);
});

it("refuses such text in a key, which the database could not tell from another", async () => {
  const { client, model } = await gateway({ script: () => say("ok") });
  for (const odd of ["x\0a", "x\0b", "x\ud800", "x\ud801"]) {
    await expect(client.send(`agent:main:${odd}`, "hello")).rejects.toThrow(/not a session key/);
    await expect(client.send(MAIN, "hello", odd)).rejects.toThrow(/idempotencyKey/);
  }
  expect(model.calls).toEqual([]);
});
