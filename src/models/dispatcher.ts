// The connections that all model calls share.
import { type Dispatcher, EnvHttpProxyAgent } from "undici";
import { MAX_RESPONSE_MB } from "./faults.ts";

/** undici would cut a slow model off after 300 s; the watch keeps the time instead. */
export const openDispatcher = (): Dispatcher =>
  new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0, maxResponseSize: MAX_RESPONSE_MB * 2 ** 20 });
