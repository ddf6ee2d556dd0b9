// Only the lines on screen are in the page, so a tree of thousands costs what a tree of thirty does.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Line, nameOf, toneOf } from "../state/tree.ts";
import { Mark } from "./mark.tsx";

const LINE_PX = 36;
const SPARE_LINES = 8;

interface Props {
  lines: Line[];
  folded: ReadonlySet<string>;
  /** The node whose card is open. */
  opened: string | undefined;
  onFold(key: string): void;
  onOpen(key: string): void;
  head: ComponentChildren;
  cells(line: Line): ComponentChildren;
}

/** Its role, and its agent where that is not the conversation's. */
const roleOf = ({ role, agentId, root, spawnedBy }: Line["row"]): string =>
  [!root.startsWith(`agent:${agentId}:`) && agentId, role ?? (spawnedBy && "general")].filter(Boolean).join(" · ");

export function Tree({ lines, folded, opened, onFold, onOpen, head, cells }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const [activeKey, setActiveKey] = useState<string>();
  const active = Math.max(
    lines.findIndex(({ row }) => row.key === activeKey),
    0,
  );
  const onScreen = Math.ceil(innerHeight / LINE_PX);
  const first = Math.max(Math.min(scrolled, lines.length - onScreen) - SPARE_LINES, 0);

  // Opening a card shortens the list, and must not hide the line that opened it.
  useLayoutEffect(() => {
    const list = scroller.current;
    if (list)
      list.scrollTop = Math.min(Math.max(list.scrollTop, (active + 1) * LINE_PX - list.clientHeight), active * LINE_PX);
  }, [activeKey, opened]);

  function onKeyDown(event: KeyboardEvent): void {
    const line = lines[active];
    if (!line || event.altKey || event.ctrlKey || event.metaKey) return;
    const { key, spawnedBy } = line.row;
    const goTo = (index: number) => setActiveKey(lines[Math.min(Math.max(index, 0), lines.length - 1)]?.row.key);
    const page = Math.floor((scroller.current?.clientHeight ?? 0) / LINE_PX);
    const action = {
      ArrowDown: () => goTo(active + 1),
      ArrowUp: () => goTo(active - 1),
      PageDown: () => goTo(active + page),
      PageUp: () => goTo(active - page),
      Home: () => goTo(0),
      End: () => goTo(lines.length),
      ArrowRight: () => (folded.has(key) ? onFold(key) : line.below > 0 && goTo(active + 1)),
      ArrowLeft: () => (line.below > 0 && !folded.has(key) ? onFold(key) : setActiveKey(spawnedBy ?? key)),
      Enter: () => onOpen(key),
      " ": () => onOpen(key),
    }[event.key];
    if (action) event.preventDefault();
    action?.();
  }

  function onClick(event: MouseEvent, { row: { key }, below }: Line): void {
    setActiveKey(key);
    if (below > 0 && (event.target as Element).matches(".fold")) onFold(key);
    else onOpen(key);
  }

  return (
    <div class="tree">
      <div class="line head">{head}</div>
      <div
        ref={scroller}
        role="tree"
        aria-label="Agents"
        aria-activedescendant={`line-${active}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={({ currentTarget }) => setScrolled(Math.floor(currentTarget.scrollTop / LINE_PX))}
      >
        <div style={{ height: `${lines.length * LINE_PX}px`, paddingTop: `${first * LINE_PX}px` }}>
          {lines.slice(first, first + onScreen + 2 * SPARE_LINES).map((line, offset) => {
            const { row, guides, below } = line;
            return (
              // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the tree has the focus, and the keys
              <div
                key={row.key}
                id={`line-${first + offset}`}
                class={first + offset === active ? "line active" : "line"}
                style={{ height: `${LINE_PX}px`, "--depth": guides.length }}
                role="treeitem"
                aria-level={guides.length + 1}
                aria-posinset={line.place}
                aria-setsize={line.siblings}
                aria-expanded={below > 0 ? !folded.has(row.key) : undefined}
                aria-selected={row.key === opened}
                onClick={(event) => onClick(event, line)}
              >
                <span class="who" title={row.task}>
                  {guides.map((goesOn, level) => (
                    <i key={level} class={goesOn ? "guide on" : "guide"} />
                  ))}
                  <i class="fold" />
                  <Mark tone={toneOf(row)} />
                  <span class="name">{nameOf(row)}</span>
                  {folded.has(row.key) ? <small>+{below}</small> : <small class="role">{roleOf(row)}</small>}
                </span>
                {cells(line)}
              </div>
            );
          })}
        </div>
      </div>
    </div>
  );
}
