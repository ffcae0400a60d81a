import type { Refusal } from "../contract/errors.js";
import type { Terms } from "../policy/terms.js";
import type { Session } from "../sessions/types.js";
import type { Subject } from "./journal.js";
import type { Call, RunSummary } from "./types.js";

/** A call from its admission to its answer. */
export interface Flight {
  call: Call;
  subject: Subject;
  terms: Terms;
  /** The session as it was at admission. */
  session: Session | undefined;
  /** A `look` reads or undoes, which stays possible when work has been stopped. */
  kind: "run" | "change" | "look";
  run?: RunSummary;
  /** Aborted by a stop of any kind. Its reason is the Refusal that says which. */
  signal: AbortSignal;
  stop(reason: Refusal): void;
}

export type Flights = ReturnType<typeof createFlights>;

const recentRuns = 100;

/**
 * The calls under way, so that each can be listed, stopped and waited for.
 *
 * @example
 * flights.stop((flight) => flight.session?.id === id, refusal);
 */
export function createFlights() {
  const live = new Map<Flight, Promise<void>>();
  const recent: RunSummary[] = [];

  /** Returns the function that ends the flight. */
  function add(flight: Flight): () => void {
    let land = () => {};
    live.set(flight, new Promise((resolve) => (land = resolve)));
    return () => {
      live.delete(flight);
      if (flight.run?.status && recent.unshift(flight.run) > recentRuns) recent.pop();
      land();
    };
  }

  const where = (test: (flight: Flight) => boolean) => [...live.keys()].filter(test);

  return {
    add,
    where,
    /** Returns the calls that it stopped. */
    stop(test: (flight: Flight) => boolean, reason: () => Refusal): Flight[] {
      const stopped = where(test);
      for (const flight of stopped) flight.stop(reason());
      return stopped;
    },
    landed: (flights: Flight[]) => Promise.all(flights.map((flight) => live.get(flight))),
    liveRuns: () => [...live.keys()].flatMap(({ run }) => (run ? [{ ...run }] : [])),
    /** Newest first. */
    recentRuns: () => recent.map((run) => ({ ...run })),
  };
}
