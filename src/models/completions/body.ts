// The request of the `openai-completions` API. Each message is serialised once, and the messages come last,
// so a session's request begins with the one before it, byte for byte, and the provider's cache hits.
import { type AssistantEntry, callsOf, type Message, textOf, type UserEntry } from "../../sessions/entries.ts";
import { asText } from "../json.ts";
import { memo } from "../memo.ts";
import type { ModelRequest, ToolSpec } from "../model.ts";
import { replay } from "../replay.ts";

function userContent({ text, images }: UserEntry): unknown {
  if (!images?.length) return text;
  const urls = images.map(({ mediaType, base64 }) => `data:${mediaType};base64,${base64}`);
  return [{ type: "text", text }, ...urls.map((url) => ({ type: "image_url", image_url: { url } }))];
}

function assistantMessage({ parts }: AssistantEntry): object {
  const reasoning = parts.find((part) => part.type === "reasoning");
  const { field, details } = reasoning?.providerData?.completions ?? {};
  const calls = callsOf(parts).map(({ id, name, args, providerData }) => ({
    id,
    type: "function",
    function: { name, arguments: args },
    extra_content: providerData?.completions?.extra,
  }));
  return {
    role: "assistant",
    content: textOf(parts),
    ...(field && reasoning?.type === "reasoning" ? { [asText(field)]: reasoning.text } : {}),
    reasoning_details: details,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

const messageJson = memo((message: Message): string => {
  if (message.role === "assistant") return JSON.stringify(assistantMessage(message));
  if (message.role === "user") return JSON.stringify({ role: "user", content: userContent(message) });
  return JSON.stringify({ role: "tool", tool_call_id: message.callId, content: message.text });
});

const toolsJson = memo((tools: readonly ToolSpec[]): string => {
  const functions = tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  // An empty list is an error to OpenAI.
  return tools.length > 0 ? `"tools":${JSON.stringify(functions)},` : "";
});

export function completionsBody(request: ModelRequest): string {
  const { model, system, tools } = request;
  // OpenAI's reasoning models refuse the older name, and many other servers know no other.
  const limit = model.provider.baseUrl.startsWith("https://api.openai.com/") ? "max_completion_tokens" : "max_tokens";
  const options = { model: model.id, stream: true, stream_options: { include_usage: true }, [limit]: model.maxTokens };
  const messages = replay(request).map(messageJson);
  if (system) messages.unshift(JSON.stringify({ role: "system", content: system }));
  return `${JSON.stringify(options).slice(0, -1)},${toolsJson(tools)}"messages":[${messages.join(",")}]}`;
}
