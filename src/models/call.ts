// Makes one attempt with the client of the model's API. A client, and undici, is loaded when it is first needed.
import type { Dispatcher } from "undici";
import { type Answer, type Failure, resultOf } from "./answer.ts";
import { faultOf } from "./faults.ts";
import type { CallModel, ModelRequest, ModelResult } from "./model.ts";
import { Watch } from "./watch.ts";

function once<T>(load: () => Promise<T>): () => Promise<T> {
  let loading: Promise<T> | undefined;
  return () => (loading ??= load());
}

const completions = once(() => import("./completions/ask.ts"));
const sdk = once(() => import("./sdk/ask.ts"));
const demo = once(() => import("./demo/ask.ts"));

/** What an HTTP header can carry. */
const SENDABLE = /^[\x20-\x7e]*$/;

export function createModelClient(): { call: CallModel; close(): Promise<void> } {
  let dispatcher: Promise<Dispatcher> | undefined;

  async function ask(request: ModelRequest, watch: Watch): Promise<Answer | Failure> {
    const { api } = request.model.provider;
    if (api === "demo") return (await demo()).askDemo(request, watch);
    dispatcher ??= import("./dispatcher.ts").then(({ openDispatcher }) => openDispatcher());
    const shared = await dispatcher;
    if (api !== "openai-completions") return (await sdk()).askSdk(api, request, watch, shared);
    return (await completions()).askCompletions(request, watch, shared);
  }

  async function call(request: ModelRequest): Promise<ModelResult> {
    const secret = request.credential?.secret;
    if (secret && !SENDABLE.test(secret)) {
      return { ok: false, fault: { kind: "credential", message: "the key has a line break or a non-ASCII character" } };
    }
    const watch = new Watch(request);
    const outcome = await ask(request, watch).catch((error: unknown): Failure => ({ error }));
    watch.close();
    if ("parts" in outcome) return resultOf(request, outcome);
    // A client that gave up halfway may have left its connection open.
    watch.abort();
    return { ok: false, fault: watch.fault ?? faultOf(outcome, secret, Date.now()) };
  }

  return { call, close: async () => (await dispatcher)?.destroy() };
}
