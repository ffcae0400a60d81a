import { rm } from "node:fs/promises";
import { Refusal } from "../../contract/errors.js";
import type { Variable } from "../../contract/variables.js";
import { Line, Lines } from "../../policy/line.js";
import type { LiveSandboxes } from "../../sessions/core.js";
import { noVariables } from "../../sessions/live-records.js";
import type { Core } from "../core.js";
import type { Lease } from "./lease.js";
import { lostAll, save, savedPathOf } from "./save.js";
import { tryFreezing } from "./trial.js";

const SWEEP_MS = 500;
const SAVES_AT_ONCE = 4;
const KILLED = "the operator engaged the kill switch";
const unbounded = { waiting: Number.POSITIVE_INFINITY, busy: () => "" };

/** The sandboxes of live sessions. Whoever uses or ends one holds its session first. */
export class Leases implements LiveSandboxes {
  readonly #core: () => Core;
  readonly #leases = new Map<string, Lease>();
  readonly #holds = new Lines({ slots: 1, ...unbounded });
  /** How many hold or wait for each session. */
  readonly #wanted = new Map<string, number>();
  readonly #saves = new Line({ slots: SAVES_AT_ONCE, ...unbounded });
  readonly #saving = new Map<string, AbortController>();
  readonly #leaving = new Map<Lease, Promise<void>>();
  readonly #sweeper = setInterval(() => this.#sweep(), SWEEP_MS).unref();
  #trial: Promise<string | null> | undefined;

  constructor(core: () => Core) {
    this.#core = core;
  }

  get size(): number {
    return this.#leases.size;
  }

  async requireAbility(): Promise<void> {
    const { runner } = this.#core();
    runner.requireSupervisor();
    this.#trial ??= tryFreezing(runner).catch((error: Error) => error.message);
    const problem = await this.#trial;
    if (problem === null) return;
    this.#trial = undefined;
    throw new Refusal("unavailable", `This host cannot have live sessions: ${problem}.`, { field: "live" });
  }

  /** Until it is disposed of, nothing else touches the session's sandbox. One that is out of date has been ended. */
  async hold(session: string): Promise<Disposable> {
    this.#count(session, 1);
    const place = await this.#holds.enter(session);
    const release = (): void => {
      place[Symbol.dispose]();
      this.#count(session, -1);
    };
    try {
      const lease = this.get(session);
      if (lease && lease.id !== this.#core().store.live.get(session).lease) await this.close(session);
    } catch (error) {
      release();
      throw error;
    }
    return { [Symbol.dispose]: release };
  }

  get(session: string): Lease | undefined {
    return this.#leases.get(session);
  }

  async add(session: string, lease: Lease): Promise<void> {
    this.#leases.set(session, lease);
    await this.#core().store.live.update(session, () => ({ lease: lease.id }));
  }

  /** For a holder. Ends the sandbox, and leaves the record alone. */
  async close(session: string): Promise<void> {
    const lease = this.get(session);
    this.#leases.delete(session);
    await lease?.sandbox.close();
  }

  /** For a holder. Ends the sandbox, and with it any variables that are not on disk. */
  async lose(session: string, cause: string): Promise<void> {
    const { store, journal } = this.#core();
    await this.close(session);
    if (store.live.get(session).state !== "memory") return;
    await store.live.update(session, (record) => lostAll(record, cause));
    await journal.write({ type: "live_lost", session, cause });
  }

  /** For a holder. Saves the variables and ends the sandbox. */
  async putAway(session: string, why: string): Promise<void> {
    const [core, lease] = [this.#core(), this.get(session)];
    if (!lease) return;
    const stop = new AbortController();
    this.#saving.set(session, stop);
    try {
      using _ = await this.#saves.enter();
      // Saving runs the session's own code.
      if (core.killSwitch.engaged()) await this.lose(session, KILLED);
      else await save(core, session, lease, stop.signal, why);
    } finally {
      this.#saving.delete(session);
      await this.close(session);
    }
  }

  memoryOf(session: string): number | null {
    return this.get(session)?.heldBytes ?? null;
  }

  variablesOf(session: string): Variable[] {
    return this.#core().store.live.get(session).variables;
  }

  async drop(session: string, cause: string | null): Promise<void> {
    const core = this.#core();
    this.#saving.get(session)?.abort(cause ?? "the session was restarted");
    using _ = await this.hold(session);
    await this.close(session);
    if (core.store.live.get(session).state === "new") return;
    await core.store.live.update(session, (record) =>
      cause ? lostAll(record, cause) : { state: "new", ...noVariables },
    );
    await rm(savedPathOf(core, session), { force: true });
  }

  async undo(session: string, runs: string[]): Promise<void> {
    const { live } = this.#core().store;
    {
      using _ = await this.hold(session);
      const [lease, [last, previous]] = [this.get(session), live.get(session).runs];
      if (last === undefined || !runs.includes(last)) return;
      if (lease?.undoable?.run === last && !runs.includes(previous ?? "")) {
        const { variables } = lease.undoable;
        const left = await lease.sandbox.undo().catch(() => null);
        lease.undoable = null;
        if (left && (left !== "lost" || !lease.hasInterpreter))
          return await live.update(session, (record) => ({ variables, runs: record.runs.slice(1) }));
      }
    }
    await this.drop(session, "the session was rolled back further than its checkpoint, which is of its last run");
  }

  /** Puts idle sandboxes away, the least recently used first, until the rest fit beside the runs that have a slot. */
  async makeRoom(): Promise<void> {
    if (this.#leases.size === 0) return;
    const held = [...this.#leases.values()].reduce((all, { heldBytes }) => all + heldBytes, 0);
    let excess = held - this.#core().runner.line.freeWeight * 2 ** 20;
    if (excess <= 0) return;
    const leaving: Promise<void>[] = [];
    for (const [session, lease] of [...this.#leases].sort(([, a], [, b]) => a.usedAt - b.usedAt)) {
      if (excess <= 0 || (this.#wanted.has(session) && !this.#leaving.has(lease))) continue;
      excess -= lease.heldBytes;
      leaving.push(this.#leave(session, lease, () => this.putAway(session, "memory")));
    }
    await Promise.all(leaving);
  }

  /** Call when the runs have been stopped. */
  async kill(): Promise<void> {
    for (const stop of this.#saving.values()) stop.abort(KILLED);
    await Promise.all([...this.#leases].map(([id, lease]) => this.#leave(id, lease, () => this.lose(id, KILLED))));
  }

  /** Call when no more runs will come. */
  async saveAll(): Promise<void> {
    clearInterval(this.#sweeper);
    await Promise.all([...this.#leases].map(([id, lease]) => this.#leave(id, lease, () => this.putAway(id, "drain"))));
  }

  /** Another service may have aborted or ended a session, or taken it over. */
  #sweep(): void {
    for (const [session, lease] of this.#leases) {
      const { store, settings, log } = this.#core();
      try {
        if (store.stateOf(session) !== "active") {
          this.#saving.get(session)?.abort("the session was stopped");
          void this.#leave(session, lease, () => this.lose(session, "the session was aborted"));
        } else if (!this.#wanted.has(session) && performance.now() - lease.usedAt > settings.live_idle_s * 1000) {
          void this.#leave(session, lease, () => this.putAway(session, "idle"));
        }
      } catch (err) {
        log.error({ err, session }, "a live session could not be looked at");
      }
    }
    void this.makeRoom();
  }

  /** Ends a lease in this way, unless it is ending already. It never rejects. */
  #leave(session: string, lease: Lease, end: () => Promise<void>): Promise<void> {
    const leave = async (): Promise<void> => {
      using _ = await this.hold(session);
      await end();
    };
    const leaving =
      this.#leaving.get(lease) ??
      leave()
        .catch((err: unknown) => this.#core().log.error({ err, session }, "a live sandbox could not be put away"))
        .finally(() => this.#leaving.delete(lease));
    this.#leaving.set(lease, leaving);
    return leaving;
  }

  #count(session: string, change: 1 | -1): void {
    const count = (this.#wanted.get(session) ?? 0) + change;
    if (count > 0) this.#wanted.set(session, count);
    else this.#wanted.delete(session);
  }
}
