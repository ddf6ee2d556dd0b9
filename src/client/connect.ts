import { WebSocket } from "ws";
import { type Client, logIn } from "./client.ts";

const HANDSHAKE_MS = 10_000;

/** Connects to a running gateway. `url` may start with `http://` or `ws://`. */
export const connect = async ({ url, token }: { url: string; token: string }): Promise<Client> =>
  logIn(new WebSocket(url, { handshakeTimeout: HANDSHAKE_MS }), token);
