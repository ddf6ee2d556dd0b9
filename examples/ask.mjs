import { createGateway } from "ramify";

const gateway = await createGateway();
const { status, text } = await gateway.ask("What can you do?");
console.log(status, text);
await gateway.close();
