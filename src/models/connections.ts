// The connections that model calls share. They are node:http's, which the gateway has loaded anyway: any other client,
// `fetch` included, costs it about 20 MB and a slow first turn. No redirect is followed, since that would take the key
// to another host, and a slow answer is not cut off, since the caller keeps the time.
import http from "node:http";
import https from "node:https";
import { urlToHttpOptions } from "node:url";
import { proxyFor } from "../base/proxy.ts";
import { MAX_RESPONSE_MB, ResponseTooLarge } from "./faults.ts";
import { memo } from "./memo.ts";

const CONNECT_MS = 10_000;
/** An idle connection is closed before a server would do so, which is commonly after 5 s. */
const KEEPING = { keepAlive: true, keepAliveMsecs: 60_000, timeout: 4000 };

export interface Outgoing {
  headers: Record<string, string>;
  /** With a body it is a POST. */
  body?: string | Buffer | undefined;
  signal: AbortSignal;
}

export interface Reply {
  status: number;
  headers: http.IncomingHttpHeaders;
  /** Call it at once. It resolves at the end of the body. */
  read(onBytes: (bytes: Buffer) => void): Promise<void>;
}

const clientFor = ({ protocol }: URL) => (protocol === "https:" ? https : http);

/** Node copies every option several times for each request, so it is given only these. */
const targetOf = memo((url: URL): http.RequestOptions => {
  const { protocol, hostname, port, path, auth } = urlToHttpOptions(url);
  return { protocol, hostname, port, path, auth };
});

async function openAgent(url: URL): Promise<http.Agent> {
  const proxy = proxyFor(url);
  if (!proxy) return new (clientFor(url).Agent)(KEEPING);
  const { Tunnels } = await import("./tunnels.ts");
  return new Tunnels(new URL(proxy), CONNECT_MS, KEEPING);
}

/** Node's own words for this are "aborted" and "socket hang up". */
const inPlainWords = (error: NodeJS.ErrnoException): Error =>
  error.code === "ECONNRESET" && !error.syscall ? new Error("the other side closed the connection") : error;

function limitConnecting(request: http.ClientRequest, { host }: URL): void {
  const timer = setTimeout(() => {
    if (request.socket?.connecting)
      request.destroy(new Error(`no connection to ${host} within ${CONNECT_MS / 1000} s`));
  }, CONNECT_MS);
  request.on("close", () => clearTimeout(timer));
}

function bodyOf(response: http.IncomingMessage, onBytes: (bytes: Buffer) => void): Promise<void> {
  let room = MAX_RESPONSE_MB * 2 ** 20;
  return new Promise((resolve, reject) => {
    response.on("error", (error) => reject(inPlainWords(error))).on("end", resolve);
    response.on("data", (bytes: Buffer) => {
      room -= bytes.length;
      try {
        if (room < 0) throw new ResponseTooLarge();
        onBytes(bytes);
      } catch (error) {
        reject(error);
        response.destroy();
      }
    });
  });
}

export class Connections {
  readonly #agents = new Map<string, Promise<http.Agent>>();

  async send(url: URL, { headers, body, signal }: Outgoing): Promise<Reply> {
    const opening = this.#agents.get(url.origin) ?? openAgent(url);
    this.#agents.set(url.origin, opening);
    const agent = await opening;
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const method = body === undefined ? "GET" : "POST";
      const request = clientFor(url).request({ agent, method, headers, ...targetOf(url) });
      if (!request.reusedSocket) limitConnecting(request, url);
      // A request that has no socket yet would tell of its end only once it has one.
      const abort = (): void => {
        reject(signal.reason);
        request.destroy();
      };
      signal.addEventListener("abort", abort);
      request
        .on("close", () => signal.removeEventListener("abort", abort))
        .on("error", (error) => reject(inPlainWords(error)))
        .on("response", (response) => {
          const { statusCode: status = 0, headers } = response;
          resolve({ status, headers, read: (onBytes) => bodyOf(response, onBytes) });
        })
        .end(body);
    });
  }

  async close(): Promise<void> {
    for (const agent of await Promise.allSettled(this.#agents.values()))
      if (agent.status === "fulfilled") agent.value.destroy();
  }
}
