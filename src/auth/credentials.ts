import { createHash } from "node:crypto";
import { relative } from "node:path";
import { LRUCache } from "lru-cache";
import { mergeProfiles } from "../config/auth-file.ts";
import type { Agent, Provider, Settings } from "../config/settings.ts";

export interface Credential {
  /** Differs between namesakes in two files, and after a key is edited. Never holds the secret. */
  id: string;
  /** Where it comes from, for people. */
  label: string;
  secret: string;
}

type Expiring = { credential: Credential; expires: number };

const MAX_CACHED_LISTS = 256;
const caches = new WeakMap<Settings, LRUCache<string, Expiring[]>>();

/** What `agent` can present to `provider`, in the order to try. */
export function credentialsFor(settings: Settings, agent: Agent, provider: Provider, now: number): Credential[] {
  const cache = caches.get(settings) ?? new LRUCache({ max: MAX_CACHED_LISTS });
  const key = `${agent.id}/${provider.id}`;
  const all = cache.get(key) ?? inOrder(settings, agent, provider);
  caches.set(settings, cache.set(key, all));
  return all.filter(({ expires }) => expires > now).map(({ credential }) => credential);
}

function inOrder({ config, dir, sharedAuth }: Settings, agent: Agent, provider: Provider): Expiring[] {
  const profiles = mergeProfiles(agent.auth, sharedAuth);
  const preferred = new Map(Object.entries(config.auth.order)).get(provider.id) ?? [];
  const all: Expiring[] = [];
  for (const id of new Set([...preferred, ...profiles.keys()])) {
    const profile = profiles.get(id);
    if (profile?.provider !== provider.id) continue;
    const { path } = agent.auth.profiles.has(id) ? agent.auth : sharedAuth;
    all.push(labelled(`${id} in ${relative(dir, path)}`, profile.secret, profile.expires));
  }
  if (provider.apiKey) all.push(labelled(`models.providers.${provider.id}.apiKey`, provider.apiKey));
  if (provider.envKey) all.push(labelled(`${provider.envKey.name} in the environment`, provider.envKey.value));
  return all;
}

function labelled(label: string, secret: string, expires = Infinity): Expiring {
  const digest = createHash("sha256").update(secret).digest("hex").slice(0, 12);
  return { credential: { id: `${label}#${digest}`, label, secret }, expires };
}
