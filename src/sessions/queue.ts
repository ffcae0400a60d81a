import { Refusal } from "../contract/errors.js";

/** Each waiting call holds its request in memory. */
const maxWaiting = 256;

/** A line for each key, served in order of arrival. */
export interface Queues {
  /** Resolves at the front of the line, with the function that leaves it. */
  enter(key: string, signal: AbortSignal | undefined): Promise<() => void>;
}

export function createQueues(): Queues {
  const lines = new Map<string, Set<() => void>>();

  async function enter(key: string, signal: AbortSignal | undefined): Promise<() => void> {
    signal?.throwIfAborted();
    const line = lines.get(key);
    if (line) await waitIn(line, signal);
    else lines.set(key, new Set());
    return () => admitNext(key);
  }

  function admitNext(key: string): void {
    const [next] = lines.get(key) ?? [];
    if (next) next();
    else lines.delete(key);
  }

  return { enter };
}

function waitIn(line: Set<() => void>, signal: AbortSignal | undefined): Promise<void> {
  if (line.size >= maxWaiting) {
    const message = `${maxWaiting} calls are waiting for this session already. Wait for them, or use more sessions.`;
    throw new Refusal("busy", message, { retryAfterSeconds: 1 });
  }
  return new Promise((resolve, reject) => {
    const admit = () => {
      line.delete(admit);
      signal?.removeEventListener("abort", leave);
      resolve();
    };
    const leave = () => {
      line.delete(admit);
      reject(signal?.reason);
    };
    line.add(admit);
    signal?.addEventListener("abort", leave, { once: true });
  });
}
