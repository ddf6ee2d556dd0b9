import type { FileHandle } from "node:fs/promises";
import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import { count } from "../../base/text.ts";
import { MAX_TOOL_OUTPUT, tool } from "../tool.ts";
import { explain, versionOf, withFile } from "./open.ts";
import { locate, openWorkspace } from "./workspace.ts";

/** A byte is at most one character, and the rest is room for the note on how to read on. */
const PAGE_BYTES = MAX_TOOL_OUTPUT - 200;
const SCAN_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;

const schema = z.object({
  path: z.string().min(1),
  offset: z.int().min(0).optional().describe("First line, from 1"),
  limit: z.int().min(1).optional().describe("Lines"),
  skip: z.int().min(0).optional().describe("Bytes of the first line"),
});

export const read = tool({
  name: "read",
  description: "Read a text file in the workspace.",
  kind: "read",
  schema,
  async run({ path, offset, limit = Number.POSITIVE_INFINITY, skip = 0 }, context) {
    const place = locate(openWorkspace(context), path, "read");
    const line = offset || 1;
    return withFile(place, async (file, stats) => {
      const size = Number(stats.size);
      const start = (await startOfLine(file, line, context.signal)) + skip;
      if (start > 0 && start >= size) throw new Refusal(`That is past the end of ${place.name}.`);
      const bytes = await readAt(file, start, Math.min(size - start, PAGE_BYTES + 1));
      return {
        text: bytes.includes(0)
          ? `${place.name} is a binary file of ${count(size, "byte")}.`
          : pageOf(bytes, { line, skip, limit }),
        touched: { read: place.name },
        saw: { path: place.real, version: versionOf(stats) },
      };
    }).catch(explain(place));
  },
});

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** Passes up to `most` whole lines. */
function passLines(bytes: Buffer, most: number): { lines: number; end: number } {
  let lines = 0;
  let end = 0;
  for (let at = bytes.indexOf(NEWLINE); at >= 0 && lines < most; at = bytes.indexOf(NEWLINE, end)) {
    lines++;
    end = at + 1;
  }
  return { lines, end };
}

/** The position of a line's first byte, or the file's size if it has fewer lines. */
async function startOfLine(file: FileHandle, line: number, signal: AbortSignal): Promise<number> {
  let position = 0;
  for (let left = line - 1; left > 0; ) {
    signal.throwIfAborted();
    const bytes = await readAt(file, position, SCAN_BYTES);
    if (bytes.length === 0) break;
    const { lines, end } = passLines(bytes, left);
    left -= lines;
    position += left === 0 ? end : bytes.length;
  }
  return position;
}

/** `bytes` is the rest of the file or, when that is too long, one byte more than a page. */
function pageOf(bytes: Buffer, { line, skip, limit }: { line: number; skip: number; limit: number }): string {
  const textTo = (end: number): string => new TextDecoder().decode(bytes.subarray(0, end));
  const { lines, end } = passLines(bytes.subarray(0, PAGE_BYTES), limit);
  const reachesEnd = bytes.length <= PAGE_BYTES && (lines < limit || end === bytes.length);
  if (reachesEnd) return textTo(bytes.length) || "(empty)";
  if (lines > 0) return `${textTo(end)}[More follows; read on with offset=${line + lines}]`;
  // A UTF-8 character has up to three continuation bytes, 10xxxxxx.
  let cut = PAGE_BYTES;
  while (cut > PAGE_BYTES - 3 && bytes.readUInt8(cut) >> 6 === 0b10) cut--;
  return `${textTo(cut)}\n[The line goes on; read on with offset=${line} skip=${skip + cut}]`;
}
