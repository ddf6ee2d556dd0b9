import { useEffect, useState } from "preact/hooks";
import type { Store } from "../state/store.ts";
import { Approvals } from "./approvals.tsx";
import { Chat } from "./chat.tsx";
import { Login } from "./login.tsx";
import { Sidebar } from "./sidebar.tsx";
import { Work } from "./work.tsx";

/** A narrow screen shows one at a time. */
const PANES = ["Conversations", "Chat", "Agents"] as const;

export function App({ store }: { store: Store }) {
  const [pane, setPane] = useState<(typeof PANES)[number]>("Chat");
  const { link, conversation, health, problem } = store;
  useEffect(() => setPane("Chat"), [conversation?.key]);
  if (link.state.is === "out") return <Login link={link} reason={link.state.reason} />;

  return (
    <div class="app" data-pane={pane}>
      <Sidebar store={store} onOpen={() => setPane("Chat")} />
      <div class="notices">
        {link.state.is === "lost" && (
          <p class="banner asking" role="status">
            {link.state.reason} Reconnecting…
          </p>
        )}
        {health?.config.rejected && (
          <div class="banner failed" role="alert">
            <div>
              <strong>The config edit was rejected.</strong> The last good one is in force, and a restart would fail.
              <pre>{health.config.rejected.join("\n")}</pre>
            </div>
          </div>
        )}
        {problem && (
          <p class="banner failed" role="alert">
            {problem}
            <button type="button" onClick={() => store.dismiss()}>
              Dismiss
            </button>
          </p>
        )}
        <Approvals store={store} />
      </div>
      {conversation && (
        <main key={conversation.key}>
          <Chat store={store} conversation={conversation} />
          <Work store={store} conversation={conversation} />
        </main>
      )}
      <nav class="panes" aria-label="Panes">
        {PANES.map((name) => (
          <button key={name} type="button" aria-pressed={name === pane} onClick={() => setPane(name)}>
            {name}
          </button>
        ))}
      </nav>
    </div>
  );
}
