// Runs a program in a process group of its own. Nothing in the group outlives the call, or the gateway.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, readdirSync, readFileSync } from "node:fs";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { attempt } from "../files/workspace.ts";
import { openPipe } from "./pipe.ts";

const POLL_MS = 10;
/** A process that has left the group may hold the output open for ever. */
const MAX_DRAIN_MS = 250;

/** The gateway holds the other end of descriptor 3 and never writes, so `read` returns when it dies, even by kill -9. */
const SUPERVISOR = `
{ read -r _ <&3; kill -KILL 0; } >/dev/null &
(exec "$@" 2>&1 3<&-)
code=$?
kill -KILL $!
wait
exit $code`;

export interface Program {
  file: string;
  args: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** Gives the exit code, or undefined if the program was killed. Both of its outputs go to `onOutput`, in order. */
export async function runGroup(
  program: Program,
  signal: AbortSignal,
  onOutput: (chunk: Buffer) => void,
): Promise<number | undefined> {
  const { reader, writer } = await openPipe();
  const drained = finished(reader.on("data", onOutput)).catch(() => {});
  try {
    const code = await supervise(program, writer, signal).finally(() => closeSync(writer));
    await Promise.race([drained, sleep(MAX_DRAIN_MS, undefined, { ref: false })]);
    return code;
  } finally {
    reader.destroy();
  }
}

async function supervise(
  { file, args, cwd, env }: Program,
  output: number,
  signal: AbortSignal,
): Promise<number | undefined> {
  if (signal.aborted) return undefined;
  const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", file, ...args], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", output, "ignore", "pipe"],
  });
  const group = child.pid;
  if (group === undefined) throw (await once(child, "error"))[0];
  const kill = (): boolean => attempt(() => process.kill(-group, "SIGKILL")) ?? false;
  signal.addEventListener("abort", kill);
  const [code] = await once(child, "exit");
  signal.removeEventListener("abort", kill);
  while (kill() && hasLiveMember(group)) await sleep(POLL_MS);
  child.stdio[3]?.destroy();
  return code ?? undefined;
}

/** A signal also reaches zombies, and in a container without an init those stay for ever. */
function hasLiveMember(group: number): boolean {
  if (process.platform !== "linux") return true;
  return readdirSync("/proc").some((pid) => {
    const stat = /^\d+$/.test(pid) ? attempt(() => readFileSync(`/proc/${pid}/stat`, "latin1")) : undefined;
    const [state, , itsGroup] = stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? [];
    return Number(itsGroup) === group && state !== "Z";
  });
}
