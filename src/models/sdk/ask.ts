// The `anthropic-messages`, `openai-responses` and `google-generative-ai` APIs, through the AI SDK's providers.
import { AISDKError, APICallError } from "@ai-sdk/provider";
import { type Dispatcher, fetch, type RequestInit } from "undici";
import { type Answer, CUT, type Failure } from "../answer.ts";
import { parseObject } from "../json.ts";
import type { ModelRequest } from "../model.ts";
import type { Watch } from "../watch.ts";
import { SdkAnswer } from "./answer.ts";
import { SDK_APIS, type SdkApiName } from "./apis.ts";
import { callOptions } from "./prompt.ts";

/** The provider's own words where there are any. The SDK's status is left aside: in a stream, it is a guess. */
function unwrap(error: unknown): unknown {
  if (!APICallError.isInstance(error)) return error;
  const { message, responseBody, cause } = error;
  if (!responseBody) return cause ?? message;
  const body = parseObject(responseBody);
  return body ? { message, ...body } : responseBody;
}

export async function askSdk(
  name: SdkApiName,
  request: ModelRequest,
  watch: Watch,
  dispatcher: Dispatcher,
): Promise<Answer | Failure> {
  const api = SDK_APIS[name];
  const answer = new SdkAnswer(request, watch);
  let sent = false;
  let refusal: Omit<Failure, "error"> | undefined;

  async function send(url: unknown, init: unknown): Promise<Response> {
    sent = true;
    // A redirect would take the key to another host.
    const response = await fetch(String(url), { ...(init as RequestInit), dispatcher, redirect: "manual" });
    watch.responded();
    if (!response.ok) refusal = { status: response.status, headers: Object.fromEntries(response.headers) };
    return response as Response;
  }

  try {
    // Given no key at all, the SDK would send the one in the environment to whatever server this is.
    const connection = {
      baseURL: request.model.provider.baseUrl,
      apiKey: request.credential?.secret ?? "",
      fetch: send,
    };
    const model = await api.open(connection, request.model.id);
    const { stream } = await model.doStream({ ...callOptions(request, api), abortSignal: watch.signal });
    for await (const part of stream) {
      if (part.type === "error") return { error: unwrap(part.error) };
      answer.add(part);
    }
    return answer.outcome ?? CUT;
  } catch (error) {
    // What the SDK can't put into a request, such as a tool's schema, is no better the next time.
    if (!sent && AISDKError.isInstance(error)) return { error: { code: 400, message: error.message } };
    return answer.outcome ?? { ...refusal, error: unwrap(error) };
  }
}
