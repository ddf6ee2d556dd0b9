const url = process.env.WEBHOOK_URL;
if (!url) throw new Error("WEBHOOK_URL is not set");

/** @type {import("ramify").Plugin} */
export default {
  async onSessionEvent({ event, payload }) {
    if (event !== "subagent.completed") return;
    const { handle, status, text } = payload;
    const response = await fetch(url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ handle, status, text }),
      signal: AbortSignal.timeout(10_000),
    });
    if (!response.ok) throw new Error(`the webhook answered ${response.status}`);
  },
};
