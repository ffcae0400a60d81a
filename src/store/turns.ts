import { Refusal } from "../contract/errors.js";

/**
 * Runs a task when its turn comes in the line of that name. Throws `busy` when the line is full, and the signal's
 * reason if it aborts first.
 */
export type Turns = <T>(task: () => Promise<T>, signal?: AbortSignal, name?: string) => Promise<T>;

interface Line {
  active: number;
  waiting: Set<() => void>;
}

/** Lets a few tasks of each line run at once, and makes the others wait in order of arrival. */
export function createTurns(options: { atOnce: number; waiting: number; busy: string }): Turns {
  const lines = new Map<string, Line>();

  return async (task, signal, name = "") => {
    signal?.throwIfAborted();
    const line = lines.get(name) ?? { active: 0, waiting: new Set() };
    lines.set(name, line);
    if (line.active < options.atOnce) line.active++;
    else await waitIn(line, signal);
    try {
      return await task();
    } finally {
      // The place passes straight to the next in line, so that no newcomer can take it.
      const [next] = line.waiting;
      if (next) next();
      else if (--line.active === 0) lines.delete(name);
    }
  };

  function waitIn({ waiting }: Line, signal: AbortSignal | undefined): Promise<void> {
    if (waiting.size >= options.waiting) throw new Refusal("busy", options.busy, { retryAfterSeconds: 1 });
    return new Promise((resolve, reject) => {
      const leave = () => {
        waiting.delete(enter);
        reject(signal?.reason);
      };
      const enter = () => {
        waiting.delete(enter);
        signal?.removeEventListener("abort", leave);
        resolve();
      };
      waiting.add(enter);
      signal?.addEventListener("abort", leave, { once: true });
    });
  }
}
