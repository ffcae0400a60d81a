import type { SessionStore } from "./types.js";

type Listener = Parameters<SessionStore["watch"]>[1];
type State = "active" | "aborted" | "ended";

const pollMs = 200;

/** Polls the sessions that calls are using, since the process that stops one may be another, and marks them as used. */
export function createWatches(
  stateOf: (id: string) => State,
  touch: (id: string) => void,
  onError: (error: unknown) => void,
) {
  const watches = new Map<string, Set<{ listener: Listener; wasAborted: boolean }>>();
  const timer = setInterval(poll, pollMs).unref();

  function add(id: string, wasAborted: boolean, listener: Listener): () => void {
    const watch = { listener, wasAborted };
    const group = watches.get(id) ?? new Set();
    if (group.size === 0) touch(id);
    watches.set(id, group.add(watch));
    return () => {
      if (!group.delete(watch) || group.size > 0) return;
      // The idle time starts now.
      touch(id);
      watches.delete(id);
    };
  }

  function poll(): void {
    for (const [id, group] of watches) {
      touch(id);
      const state = look(id);
      if (state === "active") continue;
      for (const watch of group) {
        if (state === "aborted" && watch.wasAborted) continue;
        const { listener } = watch;
        watch.listener = () => {};
        listener(state);
      }
    }
  }

  function look(id: string): State {
    try {
      return stateOf(id);
    } catch (error) {
      onError(error);
      return "active";
    }
  }

  return { add, has: (id: string) => watches.has(id), close: () => clearInterval(timer) };
}
