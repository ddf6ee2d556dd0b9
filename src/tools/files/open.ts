// Opens what `locate` approved, and nothing else. A sandboxed command can swap a folder for a symlink between the
// check and the use, so on Linux, where sandboxes run, a folder is held open and used through its descriptor.
import { type BigIntStats, closeSync, constants, existsSync, mkdirSync, openSync, readlinkSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { Refusal } from "../../base/errors.ts";
import type { Place } from "./workspace.ts";

/** Without O_NONBLOCK, opening a FIFO waits for a writer. */
export const READ_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;

const CAUSES: Record<string, string> = {
  ENOENT: "does not exist",
  ENOTDIR: "is not a folder, or has a file where a folder should be",
  EACCES: "is not permitted to the gateway's user",
  ENOSPC: "could not be written: the disk is full",
};

/** Runs `use` with a path that stays on the real folder `folder`, whatever is renamed meanwhile. */
export async function inFolder<Value>(folder: string, use: (held: string) => Promise<Value>): Promise<Value> {
  if (process.platform !== "linux") return use(folder);
  const descriptor = openSync(folder, constants.O_RDONLY | constants.O_DIRECTORY);
  try {
    const held = `/proc/self/fd/${descriptor}`;
    if (readlinkSync(held) !== folder) throw new Refusal("The folder moved while it was being opened. Try again.");
    return await use(held);
  } finally {
    closeSync(descriptor);
  }
}

export async function makeFolder(folder: string): Promise<void> {
  if (existsSync(folder)) return;
  await makeFolder(dirname(folder));
  await inFolder(dirname(folder), async (held) => mkdirSync(join(held, basename(folder)), { recursive: true }));
}

/** Words a system error in terms of the path that the model knows. */
export const explain =
  ({ name }: Place) =>
  (error: NodeJS.ErrnoException): never => {
    if (error.syscall === undefined) throw error;
    throw new Refusal(`${name} ${CAUSES[error.code ?? ""] ?? `cannot be used (${error.code})`}.`);
  };

export function requireFile({ name }: Place, stats: BigIntStats): void {
  if (stats.isDirectory()) throw new Refusal(`${name} is a folder. List it with ls.`);
  if (!stats.isFile()) throw new Refusal(`${name} is not a regular file.`);
}

export async function withFile<Value>(
  place: Place,
  use: (file: FileHandle, stats: BigIntStats) => Promise<Value>,
): Promise<Value> {
  const file = await inFolder(dirname(place.real), (held) => open(join(held, basename(place.real)), READ_FLAGS));
  try {
    const stats = await file.stat({ bigint: true });
    requireFile(place, stats);
    return await use(file, stats);
  } finally {
    await file.close();
  }
}

/** Not a hash, because a page of a large file is read without the rest. */
export const versionOf = ({ ino, size, mtimeNs }: BigIntStats): string => `${ino}:${size}:${mtimeNs}`;
