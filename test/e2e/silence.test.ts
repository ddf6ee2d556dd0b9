import { expect, it } from "vitest";
import { gateway, MAIN, say, steps, textOf, use } from "../support/gateway.ts";
import { delegate, reportOf, shown } from "./scene.ts";

/** Apart, so that the gateway cannot take them as one piece. */
async function* slowly(chunks) {
  for (const chunk of chunks) {
    yield chunk;
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
}

it("stores the silent token, and neither streams nor shows any of it", async () => {
  const cases = [
    [["N", "O_RE", "PLY"], ""],
    [["  **no_", "reply**.", "\n"], ""],
    [['"NO_REPLY"'], ""],
    [["A paragraph.", "\n\n", "NO_", "REPLY"], "A paragraph."],
    [["NO_REPLY", "\n", "The rest."], "The rest."],
    [["Say ", "NO_REPLY", " to be silent."], "Say NO_REPLY to be silent."],
    [["N", "O", " way."], "NO way."],
    [["NO"], "NO"],
  ];
  const { client } = await gateway({ script: ({ last }) => ({ chunks: slowly(cases[last][0]) }) });
  for (const [index, [chunks, visible]] of cases.entries()) {
    const { runId } = await client.finish(MAIN, `${index}`);
    const events = client.events("chat").filter((event) => event.runId === runId);
    expect(events.map(({ deltaText = "" }) => deltaText).join("")).toBe(visible);
    expect(events.at(-1).state).toBe("final");
    expect(events.at(-1).message && textOf(events.at(-1).message)).toBe(visible || undefined);
    expect(textOf((await client.history(MAIN)).at(-1))).toBe(chunks.join(""));
  }
});

it("takes a run's last text that is not silent as its reply", async () => {
  const { client } = await gateway({ script: steps({ m: [{ text: "The answer.", ...use("ls") }, say("NO_REPLY")] }) });
  expect(await client.ask(MAIN, "@@m")).toBe("The answer.");
});

it.each([
  ["The answer.", /^The answer\.$/],
  ["NO_REPLY", /completed\n> FOUND/],
])("asks once more when a message spawned children and showed nothing (%s)", async (second, expected) => {
  const { client } = await gateway({
    script: steps({ m: [delegate("@@a"), say("NO_REPLY"), say(second)], a: say("FOUND") }),
  });
  await client.finish(MAIN, "@@m");
  expect(shown(client, MAIN)).toEqual([expect.stringMatching(expected)]);
  expect((await client.history(MAIN)).flatMap(({ reason }) => reason ?? [])).toEqual(["final_answer"]);
});

it.each([
  ["My own words.", /^My own words\.$/],
  ["NO_REPLY", /completed\n> FOUND/],
])(
  "asks a silent orchestrator once for its report, and then passes up its children's (%s)",
  async (second, expected) => {
    const { client } = await gateway({
      script: steps({
        m: [delegate("@@o"), say("Done.")],
        o: [{ text: "I will ask.", ...delegate("@@a") }, say("NO_REPLY"), say(second)],
        a: say("FOUND"),
      }),
    });
    await client.finish(MAIN, "@@m");
    expect(await reportOf(client, "o")).toMatchObject({ status: "completed", text: expect.stringMatching(expected) });
  },
);
