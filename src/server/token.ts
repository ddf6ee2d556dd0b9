import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { readText, writeText } from "../config/files.ts";
import type { Settings } from "../config/settings.ts";

const tokenFile = ({ stateDir }: Pick<Settings, "stateDir">): string => join(stateDir, "token");

/** What a client on this machine logs in with, if a gateway has ever run on this config. */
export const knownToken = (settings: Pick<Settings, "config" | "stateDir">): string | undefined =>
  settings.config.gateway.auth.token ?? (readText(tokenFile(settings))?.trim() || undefined);

export function ensureToken(settings: Settings): string {
  const known = knownToken(settings);
  if (known) return known;
  const token = randomBytes(24).toString("base64url");
  writeText(tokenFile(settings), `${token}\n`);
  return token;
}
