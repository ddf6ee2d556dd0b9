import { connect } from "ramify";

const { RAMIFY_URL = "http://127.0.0.1:7317", RAMIFY_TOKEN = "" } = process.env;
const client = await connect({ url: RAMIFY_URL, token: RAMIFY_TOKEN });
const idempotencyKey = crypto.randomUUID();

client.on("subagent.completed", ({ handle, status }) => console.log(handle, status));
client.on("request.ended", ({ runId, text }) => {
  if (runId !== idempotencyKey) return;
  console.log(text);
  client.close();
});
await client.request("chat.send", { sessionKey: "main", message: "Survey the workspace.", idempotencyKey });
