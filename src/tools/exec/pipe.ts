import { execFile } from "node:child_process";
import { constants, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

/** A real pipe. What Node calls one is a socket, and on that a script's `> /dev/stderr` fails. */
export async function openPipe(): Promise<{ reader: Socket; writer: number }> {
  const path = join(tmpdir(), `ramify-${crypto.randomUUID()}`);
  await promisify(execFile)("/bin/sh", ["-c", 'command -p mkfifo -m 600 "$0"', path], { env: {} });
  try {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    return { writer: openSync(path, constants.O_WRONLY), reader: new Socket({ fd, writable: false }) };
  } finally {
    rmSync(path);
  }
}
