import * as z from "zod";
import { tool } from "../tool.ts";
import { listing } from "./listing.ts";

export const glob = tool({
  name: "glob",
  description: "Find files by a pattern such as *.md or src/**/*.ts. Skips ignored files.",
  kind: "read",
  schema: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  async run({ pattern, path = "." }, context) {
    const { search } = await import("./ripgrep.ts");
    async function* names(): AsyncGenerator<string> {
      for await (const { name } of search({ path, glob: pattern, flags: ["--files"] }, context)) yield name;
    }
    return { text: (await listing(names(), "narrow the pattern or the path")) || "No files match." };
  },
});
