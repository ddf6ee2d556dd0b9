// Bundles the web page into console/, beside the gateway's own chunks, where src/server/console.ts looks for it.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

export const bundleConsole = (outdir) =>
  build({
    absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
    entryPoints: ["index.html", "icon.svg", "main.tsx", "styles/main.css"].map((name) => `src/console/${name}`),
    entryNames: "[name]",
    outdir: join(outdir, "console"),
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    loader: { ".html": "copy", ".svg": "copy" },
    metafile: true,
    logLevel: "warning",
  });
