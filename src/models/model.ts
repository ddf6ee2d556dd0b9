// One attempt at one model call. A failure is a value; what to try next is decided in attempts.ts.
import type { Model } from "../config/models.ts";
import type { Message, Part } from "../sessions/entries.ts";
import type { Usage } from "../sessions/usage.ts";

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  model: Model;
  /** Absent for a server that needs none. */
  credential: { secret: string } | undefined;
  system: string;
  /** Each message and each list of tools is immutable and is passed again by identity, so its wire form can be cached. */
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  /** How many of the first messages go without reasoning and provider data, because the provider rejected those. */
  plainMessages: number;
  /** The longest that the stream may go without content. */
  idleMs: number;
  /** The longest wait for the response's first byte, where that is limited apart from `idleMs`. */
  firstByteMs: number | undefined;
  signal: AbortSignal;
  onText(delta: string): void;
}

export interface ModelFault {
  kind: /** 401, 402, 403. */
    | "credential"
    /** 429. */
    | "rate"
    /** 5xx, 408, a dropped connection, a cut or silent stream. */
    | "transient"
    /** The prompt does not fit the context window. */
    | "overflow"
    /** Replayed reasoning or signatures were turned down. */
    | "signature"
    /** Anything else that would fail again, such as a 400. */
    | "rejected";
  message: string;
  retryAfterMs?: number;
}

export type ModelResult = { ok: true; parts: Part[]; usage: Usage } | { ok: false; fault: ModelFault };

/** Never rejects. After an abort it resolves promptly, with a fault that nobody reads. */
export type CallModel = (request: ModelRequest) => Promise<ModelResult>;
