import { useMemo } from "preact/hooks";
import { chatOf, type Item } from "../state/chat.ts";
import type { Conversation } from "../state/conversation.ts";
import type { Store } from "../state/store.ts";
import type { Transcript } from "../state/transcript.ts";
import { nameOf } from "../state/tree.ts";
import { Composer } from "./composer.tsx";
import { Markdown } from "./markdown.tsx";

export const Earlier = ({ store, transcript }: { store: Store; transcript: Transcript }) =>
  transcript.before === undefined ? null : (
    <button type="button" class="plain" onClick={() => store.attempt(() => transcript.readEarlier())}>
      Show earlier
    </button>
  );

const Message = ({ kind, text }: Pick<Item, "kind" | "text">) => (
  <div class="message" data-kind={kind}>
    {kind === "reply" ? <Markdown text={text} /> : text}
  </div>
);

export function Chat({ store, conversation }: { store: Store; conversation: Conversation }) {
  const { key, rows, streams, transcript, sent, version, isLoaded } = conversation;
  const { messages, said } = useMemo(() => {
    const { items, said } = chatOf(conversation);
    return { messages: items.map(({ id, kind, text }) => <Message key={id} kind={kind} text={text} />), said };
  }, [version, sent, transcript.messages]);
  // A step's text reaches the transcript before its run ends, and must not be shown twice.
  const streaming = [...streams].filter(([runId, text]) => !said.get(runId)?.endsWith(text));
  const isBusy = useMemo(() => [...rows.values()].some(({ state }) => state !== "ended"), [version]);

  return (
    <section class="chat" aria-label="Chat">
      <header class="bar">
        <h2>{nameOf({ key })}</h2>
        <small>{rows.get(key)?.model}</small>
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so a keyboard must reach it */}
      <div class="messages" role="log" tabIndex={0}>
        <div>
          <Earlier store={store} transcript={transcript} />
          {!isLoaded && <p class="empty">Loading…</p>}
          {isLoaded && messages.length === 0 && (
            <p class="empty">
              Give the agent a task, or type <code>/help</code>.
            </p>
          )}
          {messages}
          {streaming.map(([runId, text]) => (
            <Message key={runId} kind="reply" text={text} />
          ))}
        </div>
      </div>
      <Composer label="Message" onSend={(text) => store.send(key, text)}>
        {isBusy && (
          <button type="button" onClick={() => store.stop(key)}>
            Stop all
          </button>
        )}
      </Composer>
    </section>
  );
}
