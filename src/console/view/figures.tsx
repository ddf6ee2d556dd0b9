import { duration } from "../../base/text.ts";
import { addUsage } from "../../sessions/usage.ts";
import { tallied } from "../state/chat.ts";
import type { Row } from "../state/rows.ts";
import { toneOf } from "../state/tree.ts";
import { age, cost, tokens } from "./format.ts";
import { wordFor } from "./mark.tsx";

export const ageOf = ({ state, startedAt, updatedAt }: Row, now: number): string =>
  state === "ended" ? duration(updatedAt - startedAt) : age(now - startedAt);

export function Doing({ row }: { row: Row }) {
  const { state, status, statusMessage, tools } = row;
  const tone = toneOf(row);
  const words = state === "ended" && statusMessage ? `${status}: ${statusMessage}` : (statusMessage ?? wordFor(tone));
  // A node that waits for its children says so, which tells more than the tool that it waits in.
  const showsTools = tools.length > 0 && (tone === "running" || tone === "asking");
  return (
    <span class={`doing ${tone}`} title={words}>
      {showsTools && <code>{tallied(tools)}</code>} {words}
    </span>
  );
}

export const FiguresHead = () => (
  <>
    <span>Agent</span>
    <span class="doing">Status</span>
    <span class="figure">Age</span>
    <span class="figure" title="With those of the agents below it">
      Tokens
    </span>
    <span class="figure" title="With that of the agents below it">
      Cost
    </span>
  </>
);

export function Figures({ row, now }: { row: Row; now: number }) {
  const usage = addUsage(row.usage, row.descendantUsage);
  return (
    <>
      <Doing row={row} />
      <span class="figure">{ageOf(row, now)}</span>
      <span class="figure">{tokens(usage)}</span>
      <span class="figure">{cost(usage)}</span>
    </>
  );
}
