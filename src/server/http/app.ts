import type { RequestListener } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { serveConsole } from "../console.ts";

export function serveHttp(): RequestListener {
  const app = new Hono();
  app.all("*", async (c) => (await serveConsole(c.req.raw)) ?? c.notFound());
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
