import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  label: string;
  /** The text stays in the box unless this resolves to true. */
  onSend(text: string): Promise<boolean>;
  children?: ComponentChildren;
}

export function Composer({ label, onSend, children }: Props) {
  const [text, setText] = useState("");
  const [isSending, setSending] = useState(false);
  async function send(event: Event): Promise<void> {
    event.preventDefault();
    if (isSending || !text.trim()) return;
    setSending(true);
    if (await onSend(text)) setText((typed) => (typed.startsWith(text) ? typed.slice(text.length) : typed));
    setSending(false);
  }
  return (
    <form class="composer" onSubmit={send}>
      <textarea
        rows={1}
        aria-label={label}
        placeholder={label}
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
      />
      {children}
      <button type="submit" class="primary" disabled={isSending || !text.trim()}>
        Send
      </button>
    </form>
  );
}
