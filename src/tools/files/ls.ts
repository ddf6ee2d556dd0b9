import { readdir } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { tool } from "../tool.ts";
import { listing } from "./listing.ts";
import { explain, inFolder } from "./open.ts";
import { isHidden, locate, openWorkspace } from "./workspace.ts";

export const ls = tool({
  name: "ls",
  description: "List a folder in the workspace.",
  kind: "read",
  schema: z.object({ path: z.string().optional() }),
  async run({ path = "." }, context) {
    const workspace = openWorkspace(context);
    const place = locate(workspace, path, "read");
    const entries = await inFolder(place.real, (held) => readdir(held, { withFileTypes: true })).catch(explain(place));
    const names = entries
      .filter(({ name }) => !isHidden(workspace, join(place.real, name)))
      .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
      .sort();
    return { text: (await listing(names, "find the rest with glob")) || "(empty)" };
  },
});
