// Writes the library's declarations: those that index.ts leads to, and no others.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = process.argv[2] ?? join(root, "dist/types");
const all = mkdtempSync(join(tmpdir(), "ramify-types-"));

try {
  const tsc = [join(root, "node_modules/typescript/bin/tsc"), "-p", "tsconfig.declarations.json", "--outDir", all];
  execFileSync(process.execPath, tsc, { cwd: root, stdio: ["ignore", 2, 2] });
  const files = new Set(["index.d.ts"]);
  for (const file of files) {
    const text = readFileSync(join(all, file), "utf8");
    if (text.includes("/*elided*/")) throw new Error(`${file} has a type too deep for the compiler to write out.`);
    for (const [, from] of text.matchAll(/(?:\bfrom |\bimport[ (])"([^"]+)"/g)) {
      if (!from.startsWith(".")) {
        throw new Error(`${file} needs "${from}", which users do not have. Pass the type through library/shapes.ts.`);
      }
      files.add(join(dirname(file), from.replace(/\.ts$/, ".d.ts")));
    }
    cpSync(join(all, file), join(outdir, file));
  }
} finally {
  rmSync(all, { recursive: true });
}
