import * as z from "zod";
import { tool } from "../tool.ts";
import { listing } from "./listing.ts";

const MAX_LINE_BYTES = 500;
const FORMAT = [
  "--null",
  "--with-filename",
  "--line-number",
  "--crlf",
  `--max-columns=${MAX_LINE_BYTES}`,
  "--max-columns-preview",
];

export const grep = tool({
  name: "grep",
  description: "Search files for a regular expression; (?i) ignores case. Skips ignored files.",
  kind: "read",
  schema: z.object({
    pattern: z.string().min(1),
    path: z.string().optional(),
    glob: z.string().optional().describe("Only such files"),
  }),
  async run({ pattern, path = ".", glob }, context) {
    const { search } = await import("./ripgrep.ts");
    async function* matches(): AsyncGenerator<string> {
      for await (const { name, rest } of search({ path, glob, flags: [...FORMAT, `--regexp=${pattern}`] }, context)) {
        // A line without a NUL is a remark of ripgrep's, not a match.
        if (rest !== undefined) yield `${name}:${rest}`;
      }
    }
    return { text: (await listing(matches(), "narrow the pattern, the path or the glob")) || "No matches." };
  },
});
