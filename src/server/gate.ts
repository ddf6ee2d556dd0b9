// Who may come in, for the WebSocket and HTTP alike.
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { LRUCache } from "lru-cache";
import { Refusal } from "../base/errors.ts";
import type { Core } from "../runs/tx.ts";

const MAX_FAILED_LOGINS = 10;
const WINDOW_MS = 60_000;
const MAX_ADDRESSES = 10_000;

export interface Gate {
  token(): string;
  /** Throws a `Refusal` for a wrong token, and for any token from an address that has failed too often. */
  admit(address: string | undefined, token: string | undefined): void;
  /** A page may call only from the gateway's own origin or a listed one. Other clients send no `Origin`. */
  allowsOrigin(request: Pick<IncomingMessage, "headers">): boolean;
}

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

export function createGate({ settings, clock }: Core, currentToken: () => string): Gate {
  const failures = new LRUCache<string, number[]>({ max: MAX_ADDRESSES });
  return {
    token: currentToken,
    admit(address = "", token = "") {
      const recent = (failures.get(address) ?? []).filter((at) => at > clock.now() - WINDOW_MS);
      if (recent.length >= MAX_FAILED_LOGINS) {
        throw new Refusal(
          `${MAX_FAILED_LOGINS} failed logins in a minute from this address, which is the limit. Try again later.`,
          "LIMIT",
        );
      }
      if (timingSafeEqual(digest(token), digest(currentToken()))) return;
      // No token is no guess. If it counted, an image tag on any web page could lock the operator out.
      if (token) failures.set(address, [...recent, clock.now()]);
      throw new Refusal(`Unauthorized: the gateway token is ${token ? "wrong" : "missing"}.`, "FORBIDDEN");
    },
    allowsOrigin({ headers: { origin, host } }) {
      if (
        origin === undefined ||
        settings.current().config.gateway.allowedOrigins.some((allowed) => allowed.replace(/\/$/, "") === origin)
      )
        return true;
      return URL.canParse(origin) && new URL(origin).host === host;
    },
  };
}
