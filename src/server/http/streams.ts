// Answers that take their time.
import { ReadableStream } from "node:stream/web";
import type { Clock } from "../../base/clock.ts";
import type { Host } from "../../chat/health.ts";
import { failureOf } from "../method.ts";

/** Well inside the minute after which proxies commonly give up on a silent answer. */
const KEEP_ALIVE_MS = 15_000;

export const EVENT_STREAM = "text/event-stream";
export const SSE_KEEP_ALIVE = ": keep-alive\n\n";

/** Whether `promise` settles before a keep-alive is due. */
export function beforeKeepAlive(clock: Clock, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const cancel = clock.after(KEEP_ALIVE_MS, () => resolve(false));
    const settled = (): void => {
      cancel();
      resolve(true);
    };
    promise.then(settled, settled);
  });
}

/** A piece is made only when the client has taken the last, so nothing piles up for a slow one. */
export function streamed(host: Host, type: string, pieces: AsyncIterable<string>): Response {
  async function* bytes() {
    try {
      for await (const piece of pieces) yield Buffer.from(piece);
    } catch (error) {
      yield Buffer.from(`event: error\ndata: ${JSON.stringify({ error: failureOf(host, error) })}\n\n`);
    }
  }
  const headers = { "content-type": type, "transfer-encoding": "chunked", "x-accel-buffering": "no" };
  return new Response(ReadableStream.from(bytes()), { headers });
}
