export type RefusalCode = "INVALID_REQUEST" | "NOT_FOUND" | "FORBIDDEN" | "LIMIT" | "UNAVAILABLE";

/** A "no" whose message is meant for whoever asked, person or model. Any other error is a fault. */
export class Refusal extends Error {
  readonly code: RefusalCode;

  constructor(message: string, code: RefusalCode = "INVALID_REQUEST") {
    super(message);
    this.code = code;
  }
}

/** A limit that waiting does not lift. */
export class TooBig extends Refusal {
  constructor(message: string) {
    super(message, "LIMIT");
  }
}

export function messageOf(error: unknown): string {
  // A host with several addresses fails with an error for each, and no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}
