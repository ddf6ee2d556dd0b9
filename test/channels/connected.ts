import { onTestFinished } from "vitest";
import { gateway, merge, until } from "../support/gateway.ts";

/** A whole gateway on a fresh network, where alice is allowed in and the group is listed. */
export async function connected(start, { channel, config, ...options } = {}) {
  const network = await start();
  onTestFinished(network.close);
  const { name, posts } = network;
  const access = { allowFrom: [network.senderId("alice")], groups: { [network.group]: {} } };
  const run = await gateway({
    ...options,
    config: merge(
      { channels: { [name]: { ...network.config, ...access, ...channel } } },
      typeof config === "function" ? config(network) : config,
    ),
  });
  const chat = Object.assign(run, {
    network,
    logged: (text, from = 0) => until(`"${text}" in the log`, () => run.log().includes(text, from)),
    online: (from = 0) => chat.logged(`Channel ${name}: connected`, from),
    /** The bot's next post like `pattern`. */
    post: (pattern) => posts.next(({ text }) => pattern.test(text)),
    texts: () => posts.all.map(({ text }) => text),
    /** Says something, and gives the text of the bot's next post. */
    async ask(person, text, how?) {
      await network.say(person, text, how);
      return (await posts.next()).text;
    },
    state: async () => (await run.client.request("health")).channels[name],
  });
  await chat.online();
  return chat;
}
