import { type Core, read } from "../../runs/tx.ts";

const PATIENCE_MS = 2000;

/** Asks the store. Anyone may call this, so those who call at the same time share one query. */
export function readiness(core: Core): () => Promise<boolean> {
  let asking: Promise<boolean> | undefined;
  const ask = (): Promise<boolean> =>
    new Promise((resolve) => {
      const cancel = core.clock.after(PATIENCE_MS, () => resolve(false));
      void read(core, (tx) => tx.sql("SELECT version FROM schema_versions"))
        .then(
          () => resolve(true),
          () => resolve(false),
        )
        .finally(cancel);
    });
  return () =>
    (asking ??= ask().finally(() => {
      asking = undefined;
    }));
}
