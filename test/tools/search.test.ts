import { expect, it } from "vitest";
import { MAX_TOOL_OUTPUT } from "../../src/tools/tool.ts";
import { failure, site } from "./site.ts";

const PROJECT = {
  "../.gitignore": "*.md\n",
  ".gitignore": "build/\n*.gen.ts\n",
  ".git/HEAD": "needle",
  ".ci/run": "needle\n",
  "README.md": "Needle\r\n",
  "src/a.ts": "one\nneedle --flag\n",
  "src/a.gen.ts": "needle\n",
  "src/deep/b.ts": "hay\n",
  "build/out.ts": "needle\n",
};

it.each([
  [{ pattern: "**/*" }, ".ci/run\n.gitignore\nREADME.md\nsrc/a.ts\nsrc/deep/b.ts"],
  [{ pattern: "*.ts" }, "src/a.ts\nsrc/deep/b.ts"],
  [{ pattern: "./src/*.{ts,js}" }, "src/a.ts"],
  [{ pattern: "deep/*", path: "src" }, "src/deep/b.ts"],
  [{ pattern: "*", path: "build" }, "build/out.ts"],
  [{ pattern: "*.py" }, "No files match."],
])("globs %j, leaving out what is ignored", async (args, text) => {
  expect(await site(PROJECT).call("glob", args)).toEqual({ text });
});

it.each([
  [{ pattern: "needle" }, ".ci/run:1:needle\nsrc/a.ts:2:needle --flag"],
  [{ pattern: "(?i)^needle$", glob: "*.md" }, "README.md:1:Needle"],
  [{ pattern: "needle", glob: "*.ts" }, "src/a.ts:2:needle --flag"],
  [{ pattern: "needle", path: "src" }, "src/a.ts:2:needle --flag"],
  [{ pattern: "--flag", path: "src/a.ts" }, "src/a.ts:2:needle --flag"],
  [{ pattern: "absent" }, "No matches."],
])("greps %j, leaving out what is ignored", async (args, text) => {
  expect(await site(PROJECT).call("grep", args)).toEqual({ text });
});

it("says what is wrong with a pattern or a path", async () => {
  const { call } = site(PROJECT);
  expect(await call("grep", { pattern: "(" })).toMatchObject(failure("unclosed group"));
  expect(await call("glob", { pattern: "{a" })).toMatchObject(failure("error parsing glob"));
  expect(await call("grep", { pattern: "a\0" })).toMatchObject(failure("NUL"));
  expect(await call("grep", { pattern: "a", path: "nope" })).toMatchObject(failure("nope does not exist"));
});

it("finds nothing in an empty workspace", async () => {
  const { call } = site();
  expect(await call("grep", { pattern: "a" })).toEqual({ text: "No matches." });
  expect(await call("glob", { pattern: "*" })).toEqual({ text: "No files match." });
});

it("says so when the one file to search is binary", async () => {
  const result = await site({ "a.bin": "needle\0" }).call("grep", { pattern: "needle", path: "a.bin" });
  expect(result).toMatchObject(failure("a.bin matches, but is binary"));
});

it("cuts long lines and long results", async () => {
  const { call } = site({ a: `needle${"x".repeat(100_000)}\n`, b: "needle\n".repeat(200_000) });
  const { text } = await call("grep", { pattern: "needle" });
  expect(text.indexOf("\nb:1:needle\n")).toBeGreaterThan(500);
  expect(text.length).toBeLessThanOrEqual(MAX_TOOL_OUTPUT);
  expect(text).toMatch(/\[Cut after \d+ lines; narrow.*\]$/);
});

it("does not pass a stopped search off as an empty one", async () => {
  const call = site(PROJECT).session({ signal: AbortSignal.abort(new Error("stopped")) });
  expect(await call("grep", { pattern: "needle" })).toMatchObject(failure("stopped"));
});
