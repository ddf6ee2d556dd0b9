// The pane beside the chat: the tree, as figures or as a timeline, and the card of the node that is open.
import { useMemo, useState } from "preact/hooks";
import { count } from "../../base/text.ts";
import type { Conversation } from "../state/conversation.ts";
import type { Row } from "../state/rows.ts";
import type { Store } from "../state/store.ts";
import { layOut, type Tone, toneOf } from "../state/tree.ts";
import { Card } from "./card.tsx";
import { Figures, FiguresHead } from "./figures.tsx";
import { moment } from "./format.ts";
import { Mark, wordFor } from "./mark.tsx";
import { Bars, TimelineHead } from "./timeline.tsx";
import { Tree } from "./tree.tsx";

const VIEWS = ["Tree", "Timeline"] as const;
const TONES: Tone[] = ["running", "asking", "waiting", "queued", "completed", "failed", "cancelled"];

export function Work({ store, conversation }: { store: Store; conversation: Conversation }) {
  const { key, rows, story, card, version } = conversation;
  const [view, setView] = useState<(typeof VIEWS)[number]>("Tree");
  const [pickedFrom, pick] = useState<number>();
  const [folded, setFolded] = useState<ReadonlySet<string>>(new Set());

  // A round with no sub-agents, such as a "thank you", does not push the tree off the screen.
  const rounds = story.rounds.filter(({ spans }) => spans.size > 1 || !spans.has(key));
  const latest = rounds.at(-1) ?? story.rounds.at(-1);
  const round = rounds.find(({ from }) => from === pickedFrom) ?? latest;
  const { lines, tones } = useMemo(() => {
    const isWanted = (row: Row) => round?.spans.has(row.key) || (round === latest && row.state !== "ended");
    const tones = [...rows.values()].filter((row) => row.spawnedBy && isWanted(row)).map(toneOf);
    return { lines: layOut(rows, key, isWanted, folded), tones };
  }, [version, round, folded]);

  const { now } = store;
  const axis = { from: round?.from ?? now, to: round?.to ?? now };
  const cardRow = card && rows.get(card.transcript.key);

  function fold(target: string): void {
    const next = new Set(folded);
    if (!next.delete(target)) next.add(target);
    setFolded(next);
  }
  function closeCard(): void {
    store.openCard(undefined);
    document.querySelector<HTMLElement>("[role=tree]")?.focus();
  }

  return (
    <section
      class="work"
      data-view={view}
      aria-label="Agents"
      onKeyDown={(event) => event.key === "Escape" && closeCard()}
    >
      <header class="bar">
        <div class="switch">
          {VIEWS.map((name) => (
            <button key={name} type="button" aria-pressed={name === view} onClick={() => setView(name)}>
              {name}
            </button>
          ))}
        </div>
        <p class="tally">
          {TONES.filter((tone) => tones.includes(tone)).map((tone) => (
            <span key={tone} title={wordFor(tone)}>
              <Mark tone={tone} /> {tones.filter((other) => other === tone).length}
            </span>
          ))}
        </p>
        {rounds.length > 1 && (
          <select
            aria-label="Round"
            value={round === latest ? "" : round?.from}
            onChange={({ currentTarget }) => pick(Number(currentTarget.value))}
          >
            {rounds.toReversed().map(({ from, spans }, index) => (
              <option key={from} value={index === 0 ? "" : from}>
                {index === 0 ? "Latest" : moment(from)} · {count(spans.size, "agent")}
              </option>
            ))}
          </select>
        )}
      </header>
      {lines.length === 0 ? (
        <p class="empty">When the agent delegates, its sub-agents appear here.</p>
      ) : (
        <Tree
          lines={lines}
          folded={folded}
          opened={cardRow?.key}
          onFold={fold}
          onOpen={(target) => store.openCard(target)}
          head={view === "Tree" ? <FiguresHead /> : <TimelineHead axis={axis} />}
          cells={(line) =>
            view === "Tree" ? (
              <Figures row={line.row} now={now} />
            ) : (
              <Bars spans={round?.spans.get(line.row.key) ?? []} axis={axis} />
            )
          }
        />
      )}
      {card && cardRow && (
        <Card
          key={cardRow.key}
          store={store}
          conversation={conversation}
          card={card}
          row={cardRow}
          onClose={closeCard}
        />
      )}
    </section>
  );
}
