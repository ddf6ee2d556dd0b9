/** Lines that are served in turn, one item each, so that a long line cannot starve a short one. */
export class Turns<Item> {
  size = 0;
  /** Maps and sets keep the order of insertion. */
  readonly #lines = new Map<string, Set<Item>>();

  add(name: string, item: Item): void {
    this.#lines.set(name, (this.#lines.get(name) ?? new Set<Item>()).add(item));
    this.size++;
  }

  take(): Item | undefined {
    for (const [name, line] of this.#lines) {
      for (const item of line) {
        line.delete(item);
        this.#lines.delete(name);
        if (line.size > 0) this.#lines.set(name, line);
        this.size--;
        return item;
      }
    }
    return undefined;
  }
}
