interface Dispatcher {
  dispatch(options: object, handler: object): boolean;
}

/**
 * `fetch` with no time limit but the caller's signal. Node's gives up after 300 s without headers or body, and a run
 * may wait for approval, queue, and then take 600 s. Other runtimes ignore the `dispatcher` option.
 */
export const patientFetch: typeof fetch = (input, init) =>
  fetch(input, { ...init, dispatcher: { dispatch } } as unknown as RequestInit);

// Goes through the process's own dispatcher, so its proxy and TLS settings hold. An Agent of undici's would lose them,
// slow every start by its import, and not load in a browser.
function dispatch(options: object, handler: object): boolean {
  const registered = (version: number) =>
    (globalThis as Record<symbol, Dispatcher | undefined>)[Symbol.for(`undici.globalDispatcher.${version}`)];
  const dispatcher = ("onRequestStart" in handler && registered(2)) || registered(1);
  if (!dispatcher) throw new Error("This runtime's fetch has no global dispatcher. Pass your own as `fetch`.");
  return dispatcher.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
}
