export interface Interrupts {
  /** Aborts at the first Ctrl-C, or at SIGTERM or SIGHUP. */
  readonly stop: AbortSignal;
  /** Aborts when nobody wants to be asked any more: at the second Ctrl-C, or at SIGTERM or SIGHUP. */
  readonly hurry: AbortSignal;
  interrupt(): void;
}

/** Turns signals into an orderly stop. Only one that comes after `hurry` ends the process at once. */
export function watchInterrupts(): Interrupts {
  const stop = new AbortController();
  const hurry = new AbortController();
  let last = Number.NEGATIVE_INFINITY;
  const step = (urgent: boolean) => {
    // npm passes a terminal's signal on, so one key press arrives twice.
    if (performance.now() - last < 500) return;
    last = performance.now();
    if (hurry.signal.aborted) process.exit(130);
    if (urgent || stop.signal.aborted) hurry.abort();
    stop.abort();
  };
  const interrupt = () => step(false);
  process.on("SIGINT", interrupt);
  process.on("SIGTERM", () => step(true));
  // A closed terminal may send several, and none is a wish to skip saving the files.
  process.on("SIGHUP", () => {
    hurry.abort();
    stop.abort();
  });
  return { stop: stop.signal, hurry: hurry.signal, interrupt };
}
