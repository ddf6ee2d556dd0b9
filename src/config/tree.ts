// Parsed JSON, before any schema has vouched for it.
import type { KeyPath } from "./error.ts";

export const isBranch = (value: unknown): value is Record<string | number, unknown> =>
  typeof value === "object" && value !== null;

export const valueAt = (root: unknown, path: KeyPath): unknown =>
  path.reduce((value, key) => (isBranch(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);

/** A copy with every string passed through `change`, and without the keys that hold undefined. */
export function mapStrings(
  value: unknown,
  change: (text: string, path: KeyPath) => string,
  path: KeyPath = [],
): unknown {
  if (typeof value === "string") return change(value, path);
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, change, [...path, index]));
  if (!isBranch(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [key, mapStrings(item, change, [...path, key])]));
}
