// The frames of OpenClaw's gateway protocol 4.
import * as z from "zod";
import { messageOf } from "../base/errors.ts";

export const PROTOCOL = 4;
export const MAX_FRAME_BYTES = 8 * 1024 * 1024;
export const MAX_BUFFERED_BYTES = 16 * 1024 * 1024;
export const TICK_MS = 15_000;

const requestFrame = z.object({
  type: z.literal("req"),
  id: z.string().min(1),
  method: z.string().min(1),
  params: z.unknown().optional(),
});

export type RequestFrame = z.output<typeof requestFrame>;

export const connectParams = z.object({
  minProtocol: z.int().optional(),
  maxProtocol: z.int().optional(),
  auth: z.object({ token: z.string().optional() }).optional(),
});

export const explain = ({ issues }: z.ZodError): string =>
  issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message))
    .join("; ");

export function parseJson(text: string): { value: unknown } | { fault: string } {
  try {
    return { value: JSON.parse(text) };
  } catch (error) {
    // The parser's message goes on to quote the text, which may hold a token.
    return { fault: messageOf(error).replace(/, .*/s, "") };
  }
}

const withId = requestFrame.pick({ id: true });

/** A frame that is no request still gets an answer, under its own id if it has one. */
export function parseFrame(text: string): RequestFrame | { id: string; fault: string } {
  const json = parseJson(text);
  if ("fault" in json) return { id: "invalid", fault: `The frame is not JSON: ${json.fault}` };
  const parsed = requestFrame.safeParse(json.value);
  if (parsed.success) return parsed.data;
  const id = withId.safeParse(json.value).data?.id ?? "invalid";
  return { id, fault: `The frame is not a request: ${explain(parsed.error)}` };
}
