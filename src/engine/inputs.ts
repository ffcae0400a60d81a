import type { Input } from "../contract/run-request.js";
import { openBeneath } from "../policy/path-scope.js";
import { createFetcher, type Fetched } from "../policy/url/fetch.js";
import type { ResolvedInput } from "../runs/types.js";
import type { Core } from "./core.js";
import type { Flight } from "./flights.js";
import { enforce } from "./gate.js";

/**
 * Opens inputs by path and fetches those by URL. The files stay open until `use` settles.
 *
 * @example
 * await withInputs(core, flight, request.inputs, (inputs) => core.runner.run({ id, request, inputs }));
 */
export async function withInputs<T>(
  core: Core,
  flight: Flight,
  inputs: Input[],
  use: (inputs: ResolvedInput[]) => Promise<T>,
): Promise<T> {
  const resolved: ResolvedInput[] = [];
  const fetchUrl = fetcherFor(core, flight);
  const open = (path: string) => enforce(core, flight, "path_scope", () => openBeneath(flight.terms.roots, path));
  try {
    for (const input of inputs) {
      const { name } = input;
      if ("path" in input) resolved.push({ name, handle: await open(input.path) });
      else resolved.push("url" in input ? { name, bytes: (await fetchUrl(input.url)).bytes } : input);
      flight.signal.throwIfAborted();
    }
    return await use(resolved);
  } finally {
    await Promise.allSettled(resolved.flatMap((input) => ("handle" in input ? [input.handle.close()] : [])));
  }
}

/**
 * Fetches a call's URLs under its key's URL guard.
 *
 * @example
 * const { bytes } = await fetcherFor(core, flight)(url);
 */
export function fetcherFor(core: Core, flight: Flight): (url: string) => Promise<Fetched> {
  const { url_max_bytes: maxBytes, url_timeout_ms: timeoutMs } = core.settings;
  const fetchUrl = createFetcher({ hosts: flight.terms.hosts, maxBytes, timeoutMs, signal: flight.signal });
  return async (url) => {
    const fetched = await enforce(core, flight, "url_guard", () => fetchUrl(url));
    core.journal.insist(
      { type: "fetch", ...flight.subject, url, content: fetched.bytes },
      "what was fetched is withheld",
    );
    return fetched;
  };
}
