import { describe } from "vitest";
import { needs } from "../../support/needs.ts";
import { startDiscord } from "./discord.ts";
import { startIrc } from "./irc.ts";
import { startSlack } from "./slack.ts";
import { startTelegram } from "./telegram.ts";

/** Declares `suite(start, name)` once for each network. `start` gives a fresh `Network`. */
export function describeNetworks(suite) {
  describe("telegram", () => suite(startTelegram, "telegram"));
  describe("slack", () => suite(startSlack, "slack"));
  describe("discord", () => suite(startDiscord, "discord"));
  needs("ngircd")("irc", () => suite(startIrc, "irc"));
}
