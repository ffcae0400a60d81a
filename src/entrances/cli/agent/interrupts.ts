export interface Interrupts {
  /** Aborts at the first Ctrl-C, or at SIGTERM or SIGHUP. */
  readonly stop: AbortSignal;
  /** Aborts when no more questions should be asked: at the second Ctrl-C, or at SIGTERM or SIGHUP. */
  readonly stopAsking: AbortSignal;
  interrupt(): void;
}

/** Turns signals into an orderly stop. Only one that comes after `stopAsking` ends the process at once. */
export function watchInterrupts(): Interrupts {
  const stop = new AbortController();
  const stopAsking = new AbortController();
  let last = Number.NEGATIVE_INFINITY;
  const step = (urgent: boolean) => {
    // npm passes a terminal's signal on, so one key press arrives twice.
    if (performance.now() - last < 500) return;
    last = performance.now();
    if (stopAsking.signal.aborted) process.exit(130);
    if (urgent || stop.signal.aborted) stopAsking.abort();
    stop.abort();
  };
  const interrupt = () => step(false);
  process.on("SIGINT", interrupt);
  process.on("SIGTERM", () => step(true));
  // A closed terminal may send several. A repeat must not end the process before the files are saved.
  process.on("SIGHUP", () => {
    stopAsking.abort();
    stop.abort();
  });
  return { stop: stop.signal, stopAsking: stopAsking.signal, interrupt };
}
