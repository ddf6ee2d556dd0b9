// What runs in a script's thread. The build makes it dist/script.js.
import { parentPort, workerData } from "node:worker_threads";
import { startMachine } from "./machine.ts";
import type { Exchange, Program, Turn } from "./script.ts";

const beat = (): void => void Atomics.add(workerData as Int32Array, 0, 1);
let machine: Promise<(exchange: Exchange) => Turn>;

parentPort?.on("message", async (message: Program | Exchange) => {
  if ("source" in message) machine = startMachine(message, beat);
  else parentPort?.postMessage((await machine)(message));
});
