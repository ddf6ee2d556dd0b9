/** Virtual time. Callbacks run one at a time, in order of their time and then of their coming. */
export class Timeline {
  now = Date.UTC(2030, 0, 1);
  #due = [];

  after(ms, callback) {
    const timer = { at: this.now + Math.ceil(Math.max(ms, 0)), callback };
    this.#due.splice(this.#due.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => {
      this.#due = this.#due.filter((other) => other !== timer);
    };
  }

  /** Runs the next callback and every promise that it settles. False when none is left. */
  async step() {
    const timer = this.#due.shift();
    if (!timer) return false;
    this.now = timer.at;
    timer.callback();
    await new Promise(setImmediate);
    return true;
  }
}
