import { readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

/** These start many processes and servers. They have `npm run test:features`, so that `npm test` stays quick. */
export const FEATURES = ["channels", "cli", "manual", "people", "pool", "schedules", "workflows", "worktrees"];

export default defineConfig({
  plugins: [
    {
      name: "prompts-as-text",
      enforce: "pre",
      load: (id) => (id.endsWith(".md") ? `export default ${JSON.stringify(readFileSync(id, "utf8"))}` : undefined),
    },
  ],
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [...FEATURES, "cluster", "console", "servers"].map((folder) => `test/${folder}/**`),
    testTimeout: 30_000,
    hookTimeout: 30_000,
    // The default of one second would make each poll a test of the machine's speed.
    expect: { poll: { timeout: 20_000 } },
    maxWorkers: 2,
  },
});
