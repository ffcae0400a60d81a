import type { SessionStore } from "./types.js";

type Listener = Parameters<SessionStore["watch"]>[1];
type Standing = "active" | "aborted" | "ended";

const pollMs = 200;

/** Polls the sessions that calls are using, since the process that stops one may be another. `touch` must not throw. */
export function createWatches(touch: (id: string) => Standing | undefined) {
  const watches = new Map<string, Set<{ listener: Listener; wasAborted: boolean }>>();
  const timer = setInterval(poll, pollMs).unref();

  function add(id: string, wasAborted: boolean, listener: Listener): () => void {
    const watch = { listener, wasAborted };
    const group = watches.get(id) ?? new Set();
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
      const standing = touch(id);
      if (standing === undefined || standing === "active") continue;
      for (const watch of group) {
        if (standing === "aborted" && watch.wasAborted) continue;
        const { listener } = watch;
        watch.listener = () => {};
        listener(standing);
      }
    }
  }

  return { add, has: (id: string) => watches.has(id), close: () => clearInterval(timer) };
}
