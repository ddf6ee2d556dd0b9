// A real Chromium, and the built gateway for it to look at.
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { gateway, TOKEN } from "../support/gateway.ts";

const PATIENCE_MS = 20_000;

const launch = () =>
  chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: [
      "--no-sandbox",
      "--no-proxy-server",
      "--no-pings",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-domain-reliability",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });

/** Gives `open`, which starts a gateway and shows its console. A test fails on a script error or a stray request. */
export function useBrowser() {
  let browser;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser?.close());

  return async function open({ token = TOKEN, device, ...options } = {}) {
    const run = await gateway({ separate: true, ...options });
    const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, reducedMotion: "reduce", ...device });
    page.setDefaultTimeout(PATIENCE_MS);
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (line) => /Content.Security.Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    await page.route(
      ({ origin }) => origin !== run.url,
      (route) => {
        faults.push(`requested ${route.request().url()}`);
        return route.abort();
      },
    );
    onTestFinished(async () => {
      await page.close();
      expect(faults).toEqual([]);
    });
    const response = await page.goto(`${run.url}/#token=${token}`);
    return {
      run,
      page,
      response,
      chat: page.getByRole("log"),
      card: page.getByRole("region", { name: /^Card of/ }),
      node: (name) => page.getByRole("treeitem").filter({ has: page.getByText(name, { exact: true }) }),
      press: (name) => page.getByRole("button", { name, exact: true }).click(),
      async write(text, box = "Message") {
        await page.getByRole("textbox", { name: box }).fill(text);
        await page.keyboard.press("Enter");
      },
    };
  };
}

/** Waits until there is a `locator` that holds `text`. */
export const shows = (locator, text) => locator.filter({ hasText: text }).waitFor();

/** Reloads the page with a tap on its WebSocket. While `isDeaf`, it can send and hears nothing, until it reconnects. */
export async function tap(page) {
  const line = {};
  await page.getByRole("log").waitFor();
  await page.routeWebSocket(/./, (socket) => {
    Object.assign(line, { isDeaf: false, cut: () => socket.close() });
    socket.connectToServer().onMessage((frame) => line.isDeaf || socket.send(frame));
  });
  await page.reload();
  return line;
}
