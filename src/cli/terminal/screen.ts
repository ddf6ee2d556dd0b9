// The bottom rows of the terminal, which are redrawn: what is live, and under it the line being typed. Whatever is
// printed goes above them. They always fit, since a row that has scrolled out of sight cannot be erased.
import { createInterface, type Interface } from "node:readline";
import { cut, paint, type Style, widthOf, wrap } from "./cells.ts";
import { printable } from "./printable.ts";

export interface Size {
  columns: number;
  rows: number;
}

export interface Typing {
  onMessage(text: string): void;
  onInterrupt(): void;
  onEnd(): void;
}

const FRAME_MS = 40;
const MAX_INPUT_ROWS = 5;
const SAVE_CURSOR = "\x1b7";
const RESTORE_CURSOR = "\x1b8";
/** From the second column: tmux takes an erase from the top left corner for a `clear`, and keeps a copy. */
const ERASE_BELOW = "\r \x1b[J\r\x1b[K";

const { stdin, stderr } = process;

export class Screen {
  /** Without a terminal nothing is redrawn, and what is printed is all there is. */
  readonly isLive = stderr.isTTY === true && process.env.TERM !== "dumb";
  readonly canAsk = this.isLive && stdin.isTTY === true;
  /** Gives at most `size.rows` rows, none wider than `size.columns`. */
  live: (size: Size) => string[] = () => [];
  /** Without one, what is typed is not shown. */
  prompt = "";
  #input: Interface | undefined;
  #drawn: string[] = [];
  readonly #timer = this.isLive ? setInterval(() => this.#draw(), FRAME_MS).unref() : undefined;

  get size(): Size {
    // Terminals differ on where the cursor goes after the last column, so that one stays empty.
    return { columns: (stderr.columns || 80) - 1, rows: (stderr.rows || 24) - 1 };
  }

  get typed(): string {
    return this.#input?.line ?? "";
  }

  /** Prints what the command was run for. */
  say(text: string): void {
    this.#draw(() => process.stdout.write(`${printable(text)}\n`));
  }

  note(text: string, style: Style = "dim"): void {
    this.keep([paint(style, printable(text))]);
  }

  /** Prints rows that are already safe and styled. */
  keep(rows: readonly string[]): void {
    this.#draw(() => stderr.write(`${rows.join("\n")}\n`));
  }

  /** Takes the keyboard, until the result is called. readline edits the line and keeps its history, but draws nothing. */
  listen({ onMessage, onInterrupt, onEnd }: Typing): () => void {
    const input = createInterface({ input: stdin, terminal: true });
    // Lines that arrive together were pasted, and are one message.
    const lines: string[] = [];
    input.on("line", (line) => {
      if (lines.push(line) === 1)
        setImmediate(() => onMessage([...lines.splice(0), this.takeTyped()].join("\n").trim()));
    });
    input.on("SIGINT", onInterrupt).on("close", onEnd);
    // After Ctrl-Z the shell has written below our rows.
    input.on("SIGCONT", () => {
      this.#drawn = [];
      input.resume();
    });
    this.#input = input;
    return () => {
      this.#input = undefined;
      input.off("close", onEnd).close();
    };
  }

  takeTyped(): string {
    const { typed } = this;
    if (typed) for (const name of ["e", "u"]) this.#input?.write(null, { ctrl: true, name });
    return typed;
  }

  close(): void {
    clearInterval(this.#timer);
    this.live = () => [];
    this.prompt = "";
    this.#draw();
  }

  #inputRows({ columns, rows }: Size): { rows: string[]; afterCursor: string } {
    if (!this.prompt) return { rows: [""], afterCursor: "" };
    const cursor = this.#input?.cursor ?? 0;
    const before = wrap(this.prompt + printable(this.typed.slice(0, cursor)), columns);
    const afterCursor = cut(printable(this.typed.slice(cursor)), columns - widthOf(before.at(-1) ?? ""));
    return { rows: before.slice(-Math.min(MAX_INPUT_ROWS, rows)), afterCursor };
  }

  #draw(print?: () => void): void {
    if (!this.isLive) return void print?.();
    const { columns, rows } = this.size;
    const input = this.#inputRows(this.size);
    const room = rows - input.rows.length;
    const frame = [...(room > 0 ? this.live({ columns, rows: room }) : []), ...input.rows];
    if (input.afterCursor) frame.push(frame.pop() + SAVE_CURSOR + input.afterCursor + RESTORE_CURSOR);
    if (!print && frame.join("\n") === this.#drawn.join("\n")) return;

    // A terminal that was made narrower has wrapped the rows that it holds.
    const above = this.#drawn
      .slice(0, -1)
      .reduce((sum, row) => sum + (Math.ceil(widthOf(row) / (columns + 1)) || 1), 0);
    const erase = `${above > 0 ? `\x1b[${above}A` : ""}${ERASE_BELOW}`;
    if (print) stderr.write(erase);
    print?.();
    stderr.write(`${print ? "" : erase}${frame.join("\n")}`);
    this.#drawn = frame;
  }
}
