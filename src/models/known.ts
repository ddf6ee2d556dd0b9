import { Refusal } from "../base/errors.ts";
import { brief } from "../base/text.ts";
import type { ModelChain, Settings } from "../config/settings.ts";

/** A model that is named outside the config must be one that the config lists or uses. It is never swapped. */
export function knownModel({ providers, agents }: Settings, ref: string): ModelChain {
  const listed = [...providers.values()].flatMap(({ id, models }) => models.map((model) => `${id}/${model.id}`));
  const used = [...agents.values()].flatMap(({ model, subagents }) => [
    ...model,
    ...(subagents.model ?? []),
    ...[...subagents.roles.values()].flatMap((role) => role.model ?? []),
  ]);
  const known = new Set([...used, ...listed]);
  if (known.has(ref)) return [ref];
  throw new Refusal(
    `The config knows no model "${brief(ref, 80)}". It knows: ${[...known].slice(0, 40).join(", ")}.`,
    "NOT_FOUND",
  );
}
