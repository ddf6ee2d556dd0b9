// Counts what went wrong in one ended tree. It uses the protocol alone, so it serves a cluster as well as one process.
import { historyFault, textOf } from "../support/model.ts";
import { reportsIn } from "../support/reports.ts";
import { leafTokens } from "../support/tree.ts";
import { LEAVES, TREE_SIZE } from "./script.ts";

export const noCounts = () => ({
  trees: 0,
  children: 0,
  givenUp: 0,
  reportsLost: 0,
  reportsDoubled: 0,
  childrenDoubled: 0,
  malformedHistories: 0,
  answers: 0,
  ledgersWrong: 0,
  otherFaults: 0,
});

export async function eventsOf(client, sessionKey, name) {
  const { events } = await client.request("events.list", { sessionKey, limit: 5000 });
  return events.filter(({ event }) => event === name).map(({ payload }) => payload);
}

const isGivenUp = ({ status, statusMessage }) => status === "failed" && /^interrupted 3 times/.test(statusMessage);

/** The chaos script catches nothing, so a workflow fails with an agent of its own that was given up, and names it. */
const failedWithItsAgent = ({ key, isWorkflow, status, statusMessage }, sessions) =>
  isWorkflow &&
  status === "failed" &&
  sessions.some(
    (agent) =>
      agent.spawnedBy === key &&
      isGivenUp(agent) &&
      statusMessage.endsWith(`${agent.label} failed: ${agent.statusMessage}`),
  );

const asProviderSees = ({ role, toolCallId, content }) => ({
  role: role === "toolResult" ? "tool" : role,
  tool_call_id: toolCallId,
  tool_calls: content.filter(({ type }) => type === "toolCall"),
});

const reportsToScript = ({ data, isError }) =>
  data?.handle ? [{ handle: data.handle, status: isError ? "failed" : "completed" }] : [];

/** Adds to `counts`, and gives a line for each fault. A node that was replaced may have paid for `unused` answers. */
export async function audit(client, root, counts, { unused = 0 } = {}) {
  const faults = [];
  const fault = (kind, words) => {
    counts[kind]++;
    faults.push(`${root}: ${words}`);
  };
  const children = [];
  for (const { sessionKey } of await eventsOf(client, root, "subagent.spawned"))
    children.push((await client.request("sessions.describe", { key: sessionKey })).session);

  let answers = 0;
  for (const parent of [{ key: root }, ...children]) {
    const history = await client.history(parent.key);
    // No provider sees a script's transcript, or is paid for it.
    if (!parent.isWorkflow) answers += history.filter(({ role }) => role === "assistant").length;
    const malformed = !parent.isWorkflow && historyFault(history.map(asProviderSees));
    if (malformed) fault("malformedHistories", `${parent.key}: ${malformed}`);
    const reports = history.flatMap((message) =>
      parent.isWorkflow ? reportsToScript(message) : reportsIn(message.source ?? message.toolName, textOf(message)),
    );
    // A sub-agent that is given up takes its branch with it, and its own report says so.
    const wasListening = parent.key === root || parent.status === "completed";
    const labels = new Set();
    for (const child of children.filter(({ spawnedBy }) => spawnedBy === parent.key)) {
      const read = reports.filter(({ handle, status }) => handle === child.handle && status === child.status).length;
      if (read === 0 && wasListening) fault("reportsLost", `the report of ${child.label} was never read`);
      if (read > 1) fault("reportsDoubled", `the report of ${child.label} was read ${read} times`);
      if (labels.has(child.label)) fault("childrenDoubled", `${child.label} was spawned again`);
      labels.add(child.label);
      if (child.status !== "completed" && !isGivenUp(child) && !failedWithItsAgent(child, children) && wasListening)
        fault("otherFaults", `${child.label} is ${child.status} (${child.statusMessage})`);
    }
  }

  const turns = await eventsOf(client, root, "session.status");
  const chats = await eventsOf(client, root, "chat");
  for (const { runId } of turns.filter(isGivenUp)) {
    const told = chats.filter((chat) => chat.runId === runId).map((chat) => chat.errorMessage ?? textOf(chat.message));
    if (!/interrupted 3 times/.test(told[0])) fault("reportsLost", `the person was not told that ${runId} failed`);
    if (told.length > 1) fault("reportsDoubled", `the person was told ${told.length} times that ${runId} failed`);
  }
  const givenUp = [...children, ...turns].filter(isGivenUp).length;
  const [end] = await eventsOf(client, root, "request.ended");
  const leaves = leafTokens(end.text).length;
  const agents = children.filter(({ isWorkflow }) => !isWorkflow).length;
  if (givenUp === 0 && (agents !== TREE_SIZE || leaves !== LEAVES))
    fault("otherFaults", `it has ${agents} children, and its answer names ${leaves} leaves`);

  // A branch that is given up is stopped, and an answer that a stop throws away was still paid for.
  const { calls } = (await client.request("usage.summary", { sessionKey: root, since: 0 })).total;
  if (calls < answers || (givenUp === 0 && calls > answers + unused))
    fault("ledgersWrong", `its ledger has ${calls} calls, and its transcripts have ${answers} answers`);

  counts.answers += answers;
  counts.trees++;
  counts.children += agents;
  counts.givenUp += givenUp;
  return faults;
}
