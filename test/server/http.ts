// A gateway with a way to call it over HTTP.
import { createParser } from "eventsource-parser";
import { onTestFinished } from "vitest";
import { gateway, TOKEN } from "../support/gateway.ts";
import { changed } from "../support/until.ts";

export const MB = 1024 * 1024;

export async function httpGateway(options) {
  const run = await gateway(options);
  const call = (path, { json, headers, ...init } = {}) =>
    fetch(run.url + path, {
      ...(json && { method: "POST", body: JSON.stringify(json) }),
      headers: { authorization: `Bearer ${TOKEN}`, ...headers },
      ...init,
    });
  return Object.assign(run, { call, api: async (path, init) => (await call(path, init)).json() });
}

/** Reads a response as it comes: all its `text`, and the `events` in it. */
export function follow(response) {
  const seen = { text: "", events: [], isOver: false };
  const parser = createParser({ onEvent: (event) => seen.events.push(event) });
  const stop = new AbortController();
  const write = (text) => {
    seen.text += text;
    parser.feed(text);
    changed();
  };
  const over = () => {
    seen.isOver = true;
    changed();
  };
  response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write }), { signal: stop.signal })
    .then(over, over);
  onTestFinished(() => stop.abort());
  return Object.assign(seen, { stop: () => stop.abort() });
}
