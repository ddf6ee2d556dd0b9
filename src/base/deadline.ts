import { type Context, createContext, runInContext } from "node:vm";

let context: Context | undefined;

/**
 * For synchronous work whose time an outsider chooses, as with a model's regular expression: the whole gateway waits
 * for it. Throws if `work` does, or has not ended within `ms`.
 */
export function within<Result>(ms: number, work: () => Result): Result {
  context ??= createContext();
  try {
    return runInContext("work()", Object.assign(context, { work }), { timeout: ms });
  } finally {
    context.work = undefined;
  }
}
