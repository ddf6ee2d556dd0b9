const RETRY_MS = 2000;

/**
 * Gives a function that asks for `read` to be run. It runs at once if it can, never beside itself, and with a rest
 * after each run, so any number of calls meanwhile cost one more run. It is tried again if it resolves to false.
 */
export function paced(restMs: number, read: () => Promise<boolean>): () => void {
  let isDue = false;
  let isBusy = false;
  async function run(): Promise<void> {
    isBusy = true;
    while (isDue) {
      isDue = false;
      const isDone = await read();
      isDue ||= !isDone;
      await new Promise((resolve) => setTimeout(resolve, isDone ? restMs : RETRY_MS));
    }
    isBusy = false;
  }
  return () => {
    isDue = true;
    if (!isBusy) void run();
  };
}
