/** The way from a file's root to one value: keys, and indexes into lists. */
export type KeyPath = readonly (string | number)[];

/** `text` continues a sentence that starts with the key: "is 9; it must be 1 to 5". */
export interface Problem {
  path: KeyPath;
  text: string;
  kind?: "unknown-key" | "unset-variable";
}

/** Everything that is wrong with the config and the files it leads to. No problem quotes a secret. */
export class ConfigError extends Error {
  readonly problems: string[];
  /** Those of them that lie in the config's own values, as data. */
  readonly faults: readonly Problem[];

  constructor(problems: string[], faults: readonly Problem[] = []) {
    super(problems.join("\n"));
    this.problems = problems;
    this.faults = faults;
  }
}

export function showPath(path: KeyPath): string {
  const steps = path.map((key) =>
    /^[\w:*-]+$/.test(`${key}`) && key !== +key ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return steps.join("").replace(/^\./, "");
}
