import { Refusal } from "../contract/errors.js";

/** Runs a task when its turn comes. Throws `busy` when the line is full, and the signal's reason if it aborts first. */
export type Turns = <T>(task: () => Promise<T>, signal?: AbortSignal) => Promise<T>;

/**
 * Lets a few tasks run at once, and makes the others wait in order of arrival.
 *
 * @example
 * const inTurn = createTurns({ atOnce: 2, waiting: 16, busy: "Too many searches are waiting." });
 * await inTurn(() => search(), signal);
 */
export function createTurns(options: { atOnce: number; waiting: number; busy: string }): Turns {
  const line = new Set<() => void>();
  let active = 0;

  return async (task, signal) => {
    signal?.throwIfAborted();
    if (active < options.atOnce) active++;
    else await waitInLine(signal);
    try {
      return await task();
    } finally {
      // The place passes straight to the next in line, so that no newcomer can take it.
      const [next] = line;
      if (next) next();
      else active--;
    }
  };

  function waitInLine(signal: AbortSignal | undefined): Promise<void> {
    if (line.size >= options.waiting) throw new Refusal("busy", options.busy, { retryAfterSeconds: 1 });
    return new Promise((resolve, reject) => {
      const leave = () => {
        line.delete(enter);
        reject(signal?.reason);
      };
      const enter = () => {
        line.delete(enter);
        signal?.removeEventListener("abort", leave);
        resolve();
      };
      line.add(enter);
      signal?.addEventListener("abort", leave, { once: true });
    });
  }
}
