// Reads the chunks of an `openai-completions` answer. No field is trusted to be there, or to have its type.
import type { EventSourceMessage } from "eventsource-parser";
import { isObject } from "../../config/tree.ts";
import type { Json, Part } from "../../sessions/entries.ts";
import { type Answer, CUT, type Failure, finished, type Tokens } from "../answer.ts";
import { asText, parseObject } from "../json.ts";
import type { ModelRequest } from "../model.ts";
import type { Watch } from "../watch.ts";
import { CallFragments } from "./calls.ts";

type Fields = Record<string, unknown>;

/** Finish reasons by which OpenRouter, DeepSeek, vLLM and Z.ai say that they broke off. */
const BROKE_OFF = new Set(["error", "insufficient_system_resource", "abort", "network_error"]);

const objectsIn = (list: unknown): Fields[] => (Array.isArray(list) ? list.filter(isObject) : []);

const amount = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(Number(value), 0) : 0);

function tokensOf(usage: Fields): Tokens {
  const details = isObject(usage.prompt_tokens_details) ? usage.prompt_tokens_details : {};
  const prompt = amount(usage.prompt_tokens);
  const cacheRead = amount(details.cached_tokens ?? usage.prompt_cache_hit_tokens);
  const cacheWrite = amount(details.cache_write_tokens);
  // Gemini and xAI count reasoning in the total only.
  const output = Math.max(amount(usage.completion_tokens), amount(usage.total_tokens) - prompt);
  return { input: Math.max(prompt - cacheRead - cacheWrite, 0), output, cacheRead, cacheWrite };
}

/** Mistral sends content as a list of parts. */
const contentText = (content: unknown): string =>
  typeof content === "string" ? content : objectsIn(content).reduce((text, part) => text + asText(part.text), "");

export class CompletionsAnswer {
  /** Whether any event has come. */
  started = false;
  failure: Failure | undefined;
  readonly #request: ModelRequest;
  readonly #watch: Watch;
  readonly #fragments = new CallFragments();
  readonly #details: Fields[] = [];
  #text = "";
  #reasoning = "";
  #reasoningField: string | undefined;
  #finish = "";
  #tokens: Tokens | undefined;

  constructor(request: ModelRequest, watch: Watch) {
    this.#request = request;
    this.#watch = watch;
  }

  addEvent({ event, data }: EventSourceMessage): void {
    this.started = true;
    if (this.failure || this.#watch.signal.aborted || event === "ping" || !data.trim()) return;
    if (event === "error") this.failure = { error: data };
    else if (data.trim() === "[DONE]") this.#finishWith(this.#finish || "stop");
    else this.#addChunk(data);
  }

  /** The body of a server that ignored `stream`. Being whole JSON is its finish marker. */
  addWhole(body: string): void {
    if (!body.trim()) return;
    if (this.#addChunk(body)) this.#finish ||= "stop";
    else this.failure ??= { error: `not a chat completion: ${body}` };
  }

  /** A connection that fails after the finish marker has lost nothing but, perhaps, the usage. */
  outcome(error: unknown): Answer | Failure {
    if (this.failure) return this.failure;
    if (!this.#finish) return error ? { error } : CUT;
    const parts: Part[] = [];
    if (this.#reasoning || this.#details.length > 0) {
      const details = this.#details.length > 0 ? (this.#details as Json) : undefined;
      const providerData = { completions: { field: this.#reasoningField, details } };
      parts.push({ type: "reasoning", text: this.#reasoning, providerData });
    }
    parts.push({ type: "text", text: this.#text }, ...this.#fragments.calls.filter((call) => call.name));
    return finished({ parts, tokens: this.#tokens }, this.#finish.replace("_", "-"));
  }

  /** Whether it had a choice. */
  #addChunk(json: string): boolean {
    const chunk = parseObject(json);
    const choice = objectsIn(chunk?.choices)[0];
    // Skipping a chunk that can't be read would leave a hole in the text or in a call's arguments.
    if (!chunk) this.failure = { error: `not a chat completion: ${json}` };
    else if (chunk.error || chunk.object === "error") this.failure = { error: chunk };
    else if (isObject(chunk.usage)) this.#tokens = tokensOf(chunk.usage);
    if (!choice || this.failure) return false;
    const delta = choice.delta ?? choice.message;
    if (isObject(delta)) this.#addDelta(delta);
    const finish = asText(choice.finish_reason);
    if (choice.error || BROKE_OFF.has(finish))
      this.failure = { error: choice.error ?? `the model broke off (${finish})` };
    else if (finish) this.#finishWith(finish);
    return true;
  }

  #addDelta(delta: Fields): void {
    const field = delta.reasoning_content ? "reasoning_content" : "reasoning";
    const reasoning = asText(delta[field]);
    const text = contentText(delta.content) || asText(delta.refusal);
    let grew = text !== "" || reasoning !== "";
    if (reasoning) this.#reasoningField = field;
    this.#reasoning += reasoning;
    this.#text += text;
    for (const detail of objectsIn(delta.reasoning_details)) grew = this.#addDetail(detail) || grew;
    for (const fragment of objectsIn(delta.tool_calls)) grew = this.#fragments.add(fragment) || grew;
    if (grew) this.#watch.content();
    if (text) this.#request.onText(text);
  }

  /** OpenRouter streams a block of reasoning in pieces, with its signature in the last, and wants it back whole. */
  #addDetail(piece: Fields): boolean {
    const last = this.#details.at(-1);
    const field = piece.type === "reasoning.summary" ? "summary" : "text";
    if (last && last.type === piece.type && last.index === piece.index && !piece.data && !last.signature) {
      last[field] = asText(last[field]) + asText(piece[field]);
      if (piece.signature) last.signature = piece.signature;
    } else this.#details.push(piece);
    return Boolean(piece[field] || piece.data || piece.signature);
  }

  #finishWith(reason: string): void {
    this.#finish = reason;
    this.#watch.finished();
  }
}
