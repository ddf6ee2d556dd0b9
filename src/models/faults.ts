// What a provider's failure means. Providers agree on little but status codes, so the rest is read from their words.
import { brief, head } from "../base/text.ts";
import { isObject } from "../config/tree.ts";
import type { Failure } from "./answer.ts";
import { asText, parseObject } from "./json.ts";
import type { ModelFault } from "./model.ts";

/** A stream takes about 250 bytes a token, so this is twice the longest answer that models give. */
export const MAX_RESPONSE_MB = 64;
const MAX_READ_CHARS = 4000;
const MAX_MESSAGE_CHARS = 500;

/** fetch quotes a `baseUrl` that has one. */
const URL_PASSWORD = /\/\/[^/\s]*@/g;

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join("|"), "i");

const OVERFLOW = anyOf(
  "context_length_exceeded|exceeds? the context window", // OpenAI
  "maximum context length", // OpenAI, OpenRouter, vLLM, DeepSeek, Mistral
  "prompt is too long|exceed context limit|request_too_large", // Anthropic
  "input token count.{0,40}exceeds the maximum", // Google
  "exceeds the available context size|exceed_context_size", // llama.cpp
  "context length of only|greater than the context length", // LM Studio
  "exceeded max context length|exceeds the context length", // Ollama
  "maximum prompt length", // xAI
  "reduce the length of the messages", // Groq
  "input is too long", // Bedrock
  "exceeded model token limit", // Moonshot
);

const SIGNATURE = anyOf(
  "signature.{0,20}thinking|thinking.{0,60}(signature|cannot be modified)", // Anthropic
  "thought.?signature", // Google
  "encrypted.content|required .?reasoning.? item|of type .?reasoning", // OpenAI
  "reasoning_content|reasoning_details", // compatible servers that don't take back what they sent
);

/** Sent with a 400 or a 429, though only another credential helps. */
const CREDENTIAL = anyOf(
  "API_KEY_INVALID|API key (not valid|expired)", // Google
  "insufficient_quota|invalid_api_key|incorrect API key", // OpenAI, xAI
  "credit balance is too low", // Anthropic
);

/** An error in a stream has no status of its own, only one of these names. */
const STATUS_BY_NAME: readonly [RegExp, number][] = [
  [/rate_limit|RESOURCE_EXHAUSTED/, 429],
  [/authentication_error|permission_error|billing_error/, 401],
  [/invalid_request_error|invalid_prompt|INVALID_ARGUMENT/, 400],
];

interface Said {
  message: string;
  /** The whole error, with its codes and details. */
  all: string;
  code?: number;
}

function read(error: unknown): Said {
  if (error instanceof Error) {
    if (error.name === "ResponseExceededMaxSizeError")
      return read({ code: 400, message: `the response is over ${MAX_RESPONSE_MB} MB` });
    // A failure to connect to each of a host's addresses has a code and no message.
    const own = error.message || ("code" in error ? asText(error.code) : error.name);
    const cause = error.cause ? read(error.cause) : undefined;
    const message = cause ? `${own}: ${cause.message}` : own;
    return { message, all: message, code: cause?.code };
  }
  const body = typeof error === "string" ? (parseObject(error) ?? error) : error;
  const all = typeof body === "string" ? body : (JSON.stringify(body) ?? "");
  if (!isObject(body)) return { message: all, all };
  if (body.error) return { ...read(body.error), all };
  const code = Number(body.code);
  return { message: asText(body.message) || all, all, code: code >= 400 && code < 600 ? code : undefined };
}

function kindOf(status: number | undefined, said: string): ModelFault["kind"] {
  if (status === 401 || status === 402 || status === 403 || CREDENTIAL.test(said)) return "credential";
  if (status === 429) return "rate";
  if (status === 413 || OVERFLOW.test(said)) return "overflow";
  if (SIGNATURE.test(said)) return "signature";
  return status === undefined || status === 408 || status >= 500 ? "transient" : "rejected";
}

function retryAfter(headers: Failure["headers"], said: string, now: number): number | undefined {
  const after = String(headers?.["retry-after"] ?? "") || "none";
  return [
    Number.parseFloat(String(headers?.["retry-after-ms"])),
    Number(after) * 1000,
    Math.max(Date.parse(after) - now, 0),
    Number(/"retryDelay":"([\d.]+)s"/.exec(said)?.[1]) * 1000, // Google says it in the body
  ].find((ms) => Number.isFinite(ms) && ms >= 0);
}

export function faultOf({ error, status, headers }: Failure, secret: string | undefined, now: number): ModelFault {
  const { message, all, code } = read(error);
  const said = head(all, MAX_READ_CHARS);
  const kind = kindOf(status ?? code ?? STATUS_BY_NAME.find(([name]) => name.test(said))?.[1], said);
  // Before the cut, which could leave half of the secret.
  const safe = (secret ? message.replaceAll(secret, "[redacted]") : message).replace(URL_PASSWORD, "//[redacted]@");
  const text = [status && `HTTP ${status}`, brief(head(safe, MAX_READ_CHARS), MAX_MESSAGE_CHARS)];
  const retryAfterMs = retryAfter(headers, said, now);
  return { kind, message: text.filter(Boolean).join(": "), ...(retryAfterMs !== undefined && { retryAfterMs }) };
}
