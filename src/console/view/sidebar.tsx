import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Health } from "../../chat/health.ts";
import type { Store } from "../state/store.ts";
import { nameOf, toneOf } from "../state/tree.ts";
import { addressOf, moment } from "./format.ts";
import { Brand } from "./login.tsx";
import { Mark } from "./mark.tsx";

function NewConversation({ store, onDone }: { store: Store; onDone(): void }) {
  const name = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => name.current?.focus(), []);
  return (
    <form
      class="new"
      onSubmit={(event) => {
        event.preventDefault();
        const fields = new FormData(event.currentTarget);
        location.hash = addressOf(`agent:${fields.get("agent")}:${`${fields.get("name")}`.trim()}`);
        onDone();
      }}
    >
      <input ref={name} name="name" aria-label="Name" placeholder="Name" required pattern=".*\S.*" maxLength={100} />
      <select name="agent" aria-label="Agent">
        {store.agents?.agents.map(({ id }) => (
          <option key={id} selected={id === store.agents?.defaultId}>
            {id}
          </option>
        ))}
      </select>
      <button type="submit">Open</button>
    </form>
  );
}

function Gateway({ health: { lanes, channels, mcp, config, model, version } }: { health: Health }) {
  const services = [...Object.entries(channels), ...Object.entries(mcp).map(([name, is]) => [`MCP ${name}`, is])];
  return (
    <section class="gateway" aria-label="Gateway">
      {Object.entries({ Conversations: lanes.main, "Sub-agents": lanes.subagent }).map(
        ([name, { running, limit, queued }]) => (
          <label key={name} class="fact">
            {name}
            <span>
              {running} of {limit}
              {queued > 0 && `, ${queued} queued`}
            </span>
            <progress value={running} max={limit} />
          </label>
        ),
      )}
      {services.map(([name, state]) => (
        <p key={name} class="fact">
          {name} <span>{state}</span>
        </p>
      ))}
      {config.warnings.map((warning) => (
        <p key={warning} class="asking tinted">
          {warning}
        </p>
      ))}
      <p class="fact">
        Model <span>{model}</span>
      </p>
      <p class="fact">
        Version <span>{version}</span>
      </p>
    </section>
  );
}

export function Sidebar({ store, onOpen }: { store: Store; onOpen(): void }) {
  const [isAdding, setAdding] = useState(false);
  const { conversations, conversation, approvals, delegating, health, link } = store;
  const asking = new Set(approvals.map(({ root }) => root));
  return (
    <aside class="sidebar">
      <header class="bar">
        <Brand />
        <button type="button" aria-expanded={isAdding} onClick={() => setAdding(!isAdding)}>
          New
        </button>
      </header>
      {isAdding && <NewConversation store={store} onDone={() => setAdding(false)} />}
      <nav aria-label="Conversations">
        {conversations.map((row) => {
          const isDelegating = row.state === "ended" && delegating.has(row.key);
          return (
            <a key={row.key} href={addressOf(row.key)} aria-current={row.key === conversation?.key} onClick={onOpen}>
              <Mark tone={asking.has(row.key) ? "asking" : isDelegating ? "waiting" : toneOf(row)} />
              <span class="name">{nameOf(row)}</span>
              <small>
                {row.agentId} · {moment(row.updatedAt)}
              </small>
            </a>
          );
        })}
      </nav>
      {health && link.state.is === "open" && <Gateway health={health} />}
      <button type="button" class="plain" onClick={() => link.logOut()}>
        Log out
      </button>
    </aside>
  );
}
