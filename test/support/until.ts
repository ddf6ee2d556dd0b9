import { EventEmitter } from "node:events";

const PATIENCE_MS = 20_000;
const changes = new EventEmitter().setMaxListeners(0);

/** Tells `until` to look again. Model calls, frames and log lines all do. */
export const changed = () => void changes.emit("change");

/** Resolves with the first truthy value of `probe`, which is asked now and after each change. */
export function until(what, probe, ms = PATIENCE_MS) {
  const timeout = new Error(`waited ${ms} ms for ${what}`);
  return new Promise((resolve, reject) => {
    const finish = (settle, value) => {
      clearTimeout(timer);
      changes.off("change", look);
      settle(value);
    };
    const timer = setTimeout(finish, ms, reject, timeout);
    function look() {
      try {
        const value = probe();
        if (value) finish(resolve, value);
      } catch (error) {
        finish(reject, error);
      }
    }
    changes.on("change", look);
    look();
  });
}

/** Something that a script waits for, and that the test lets happen. */
export function latch() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(opened, { open });
}
