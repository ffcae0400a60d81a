/** Aborts at SIGTERM, SIGINT or SIGHUP, so that a command can finish in order. A second SIGTERM or SIGINT ends it. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  let first: number | undefined;
  const stop = (name: NodeJS.Signals) => {
    first ??= performance.now();
    // npm passes a terminal's Ctrl-C on, so one key press arrives twice.
    if (performance.now() - first > 500) process.exit(name === "SIGINT" ? 130 : 143);
    controller.abort();
  };
  process
    .on("SIGTERM", stop)
    .on("SIGINT", stop)
    .on("SIGHUP", () => controller.abort());
  return controller.signal;
}
