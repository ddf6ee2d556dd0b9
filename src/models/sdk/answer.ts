// Puts an answer together from the AI SDK's stream parts.
import type { LanguageModelV3StreamPart as StreamPart } from "@ai-sdk/provider";
import type { Part, ProviderData } from "../../sessions/entries.ts";
import { type Answer, CUT, type Failure, finished } from "../answer.ts";
import type { ModelRequest } from "../model.ts";
import type { Watch } from "../watch.ts";

type Prose = Extract<Part, { text: string }>;
type ProsePart = Extract<StreamPart, { type: `${"text" | "reasoning"}-${string}` }>;

/** A signature may come with a block's start, with any delta or with its end. */
function withMetadata<T extends Part>(part: T, metadata: ProviderData | undefined): T {
  for (const [provider, fields] of Object.entries(metadata ?? {})) {
    part.providerData = { ...part.providerData, [provider]: { ...part.providerData?.[provider], ...fields } };
  }
  return part;
}

export class SdkAnswer {
  /** Set by the finish marker. */
  outcome: Answer | Failure | undefined;
  readonly #request: ModelRequest;
  readonly #watch: Watch;
  readonly #parts: Part[] = [];
  readonly #blocks = new Map<string, Prose>();

  constructor(request: ModelRequest, watch: Watch) {
    this.#request = request;
    this.#watch = watch;
  }

  add(part: Exclude<StreamPart, { type: "error" }>): void {
    if ("delta" in part && part.delta) this.#watch.content();
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
        this.#addProse("text", part);
        break;
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        this.#addProse("reasoning", part);
        break;
      case "tool-call": {
        const call: Part = { type: "call", id: part.toolCallId, name: part.toolName, args: part.input };
        this.#parts.push(withMetadata(call, part.providerMetadata));
        this.#watch.content();
        break;
      }
      case "finish":
        this.outcome = this.#finish(part);
        this.#watch.finished();
        break;
    }
  }

  #addProse(type: Prose["type"], part: ProsePart): void {
    const key = `${type} ${part.id}`;
    const block = this.#blocks.get(key) ?? { type, text: "" };
    if (!this.#blocks.has(key)) this.#parts.push(block);
    this.#blocks.set(key, withMetadata(block, part.providerMetadata));
    // OpenAI's reasoning has no text, so the end of a block is the only sign of it.
    if (part.type === "reasoning-end") this.#watch.content();
    if (!("delta" in part) || !part.delta) return;
    block.text += part.delta;
    if (type === "text") this.#request.onText(part.delta);
  }

  #finish({ finishReason, usage }: Extract<StreamPart, { type: "finish" }>): Answer | Failure {
    const { unified, raw } = finishReason;
    // The SDK makes up a finish with no reason when a stream simply ends.
    if (unified === "other" && raw === undefined) return CUT;
    if (unified === "error") return { error: `the model broke off (${raw})` };
    const { noCache = 0, cacheRead = 0, cacheWrite = 0 } = usage.inputTokens;
    const tokens = { input: noCache, output: usage.outputTokens.total ?? 0, cacheRead, cacheWrite };
    return finished({ parts: this.#parts, tokens }, unified);
  }
}
