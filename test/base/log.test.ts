import { expect, it } from "vitest";
import { createLog } from "../../src/base/log.ts";

it("keeps a message on one line, with no secret and nothing that a terminal would act on", () => {
  const lines = [];
  const log = createLog(
    (line) => lines.push(line),
    (text) => text.replace("hunter2", "[redacted]"),
  );
  log.warn("a\nb\x1b[2J\x9b\x7f\u202e é hunter2");
  expect(lines.map((line) => line.replace(/^\S+ /, ""))).toEqual([
    "warn  a\\nb\\u001b[2J\\u009b\\u007f\\u202e é [redacted]\n",
  ]);
});
