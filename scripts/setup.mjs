// Makes a checkout ready, with nothing but Node: installs if the lock file has changed, and builds if the source has.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const changedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`ramify needs Node 20.19 or later; this is ${process.version}.`);
  process.exit(1);
}

// An install with NODE_ENV=production leaves out what the build needs.
const installedAt = changedAt("node_modules/esbuild") && changedAt("node_modules/.package-lock.json");
if (installedAt < changedAt("package-lock.json")) {
  console.error("Installing dependencies…");
  // Its output goes to stderr, so that stdout holds only what the command itself prints.
  const command = "npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error";
  const { status } = spawnSync(command, { cwd: root, shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const sources = ["src", "scripts"].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true }).map((path) => join(folder, path)),
);
// The build writes this file last, so one that failed does not count.
const builtAt = changedAt("dist/THIRD-PARTY-NOTICES.txt");
if ([...sources, "package.json", "package-lock.json"].some((path) => changedAt(path) > builtAt)) {
  await (await import("./build.mjs")).bundle();
}
