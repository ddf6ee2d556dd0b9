// What a script has asked for and its driver has yet to take. A script may ask for any number of things at once, and
// they are handed over a few at a time, so that no transaction grows with it.
import { brief, clip, count } from "../base/text.ts";
import { AT_LINE, lineIn, type Program, SCRIPT_LIMITS, type ScriptCall, type Taken, type Turn } from "./script.ts";

const MAX_AT_ONCE = 64;
const MAX_CHARS_AT_ONCE = 500_000;
const MAX_LINE_CHARS = 1000;
const MAX_TITLE_CHARS = 60;

/** Items in the order asked. One that is taken is forgotten, or in a replay never kept. */
class Line<Item> {
  readonly #items = new Map<number, Item>();
  readonly #sizeOf: (item: Item) => number;
  #taken: number;
  length: number;
  chars = 0;

  /** It begins after `past` items, which are not added. */
  constructor(sizeOf: (item: Item) => number, past = 0) {
    this.#sizeOf = sizeOf;
    this.#taken = past;
    this.length = past;
  }

  add(item: Item): void {
    if (this.length++ < this.#taken) return;
    this.#items.set(this.length - 1, item);
    this.chars += this.#sizeOf(item);
  }

  forget(taken: number): void {
    for (; this.#taken < taken; this.#taken++) {
      const item = this.#items.get(this.#taken);
      if (item !== undefined) this.chars -= this.#sizeOf(item);
      this.#items.delete(this.#taken);
    }
  }

  first(most: number): Item[] {
    const items: Item[] = [];
    let chars = 0;
    for (
      let item = this.#items.get(this.#taken);
      item !== undefined;
      item = this.#items.get(this.#taken + items.length)
    ) {
      if (items.length >= Math.min(most, MAX_AT_ONCE) || chars > MAX_CHARS_AT_ONCE) break;
      items.push(item);
      chars += this.#sizeOf(item);
    }
    return items;
  }

  get waiting(): number {
    return this.#items.size;
  }
}

const sizeOf = ({ name, args }: ScriptCall): number => name.length + args.length;

export class Requests {
  readonly #agents: Line<Turn["agents"][number]>;
  readonly #tools = new Line<ScriptCall>(sizeOf);
  readonly #lines = new Line<string>((line) => line.length);
  readonly #phases: Map<string, number>;
  /** The agents that the phases had counted before this interpreter was built. */
  readonly #counted: number;

  constructor({ agents, phases }: Program["past"]) {
    this.#agents = new Line<Turn["agents"][number]>(sizeOf, agents);
    this.#phases = new Map(phases.map(({ title, asked }) => [title, asked]));
    this.#counted = phases.reduce((sum, { asked }) => sum + asked, 0);
  }

  /** They are kept outside the interpreter's memory, so they have a limit of their own. */
  get isTooBig(): boolean {
    return this.#agents.chars + this.#tools.chars > (SCRIPT_LIMITS.memoryMb / 2) * 2 ** 20;
  }

  /** Gives the call's id, as `tool` does. */
  agent(title: string, args: string, stack: string): string {
    const line = lineIn(stack);
    const phase = this.phase(title);
    const id = `agent-${this.#agents.length + 1}`;
    // Policy and hooks know it by the tool that does the same.
    this.#agents.add({ id: line ? id + AT_LINE + line : id, name: "sessions_spawn", args, phase });
    if (this.#agents.length > this.#counted) this.#phases.set(phase, (this.#phases.get(phase) ?? 0) + 1);
    return id;
  }

  tool(name: string, args: string): string {
    if (this.#tools.length >= SCRIPT_LIMITS.toolCalls)
      throw new RangeError(`a script may make ${count(SCRIPT_LIMITS.toolCalls, "tool call")}`);
    const id = `tool-${this.#tools.length + 1}`;
    this.#tools.add({ id, name: brief(name, 200), args });
    return id;
  }

  /** Gives the title under which it is counted. Those past the limit share one. */
  phase(title: string): string {
    const wanted = brief(title, MAX_TITLE_CHARS);
    const phase = this.#phases.has(wanted) || this.#phases.size < SCRIPT_LIMITS.phases ? wanted : "Later phases";
    this.#phases.set(phase, this.#phases.get(phase) ?? 0);
    return phase;
  }

  log(text: string): void {
    const left = SCRIPT_LIMITS.logLines - this.#lines.length;
    if (left >= 0) this.#lines.add(left > 0 ? clip(text, MAX_LINE_CHARS) : "The log is full, and keeps no more lines.");
  }

  forget({ agents, tools, lines }: Taken): void {
    this.#agents.forget(agents);
    this.#tools.forget(tools);
    this.#lines.forget(lines);
  }

  /** A script that has returned still has its tool calls made. One that has failed has only its lines shown. */
  turn(room: number, end: Turn["end"]): Turn {
    const hasFailed = end !== undefined && "error" in end;
    const tools = this.#tools.first(hasFailed ? 0 : Infinity);
    const lines = this.#lines.first(Infinity);
    const hasMore = lines.length < this.#lines.waiting || (!hasFailed && tools.length < this.#tools.waiting);
    return {
      agents: this.#agents.first(end ? 0 : room),
      tools,
      lines,
      phases: [...this.#phases].map(([title, asked]) => ({ title, asked })),
      hasMore,
      wantsNoAgents: end !== undefined,
      end: hasMore || tools.length > 0 ? undefined : end,
    };
  }
}
