// Node has no flock. This lock is a folder with a single file in it, named `free` or named for its holder.
// Taking it is one rename. So is taking it over from a dead holder, which is why two takers can never both win.
import { mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode, unlessMissing } from "./files.js";
import { fateOf, newHolder } from "./holder.js";

/** A holder whose process cannot be seen, as in another container, loses the lock after this long without renewing. */
const leaseMs = 10_000;

export interface Lock {
  /** Runs a short, synchronous step under the lock, blocking until it is free. Not re-entrant. */
  holding<T>(step: () => T, patienceMs?: number): T;
  /** How the lock was found, or false if another holds it. */
  tryTake(): "free" | "abandoned" | false;
  /** Extends the lease. False if the lock was lost. */
  renew(): boolean;
  release(): void;
}

/** A lock between processes that outlives none of them. The parent of `dir` must exist. */
export function createLock(dir: string, holder = newHolder()): Lock {
  const free = join(dir, "free");
  const mine = join(dir, holder);

  function holding<T>(step: () => T, patienceMs = 2000): T {
    const deadline = performance.now() + patienceMs;
    while (!tryTake()) {
      if (performance.now() > deadline) throw new Error(`another process holds ${dir} and is not letting go`);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 0.1 + Math.random());
    }
    try {
      return step();
    } finally {
      release();
    }
  }

  function tryTake(): ReturnType<Lock["tryTake"]> {
    if (move(free, mine)) return "free";
    const [present] = unlessMissing(() => readdirSync(dir))?.filter((name) => !name.startsWith(".")) ?? [];
    if (present === undefined) return createTaken() && "free";
    if (present === "free") return move(free, mine) && "free";
    return isAbandoned(present) && move(join(dir, present), mine) && "abandoned";
  }

  function isAbandoned(present: string): boolean {
    if (present === holder) return true;
    const fate = fateOf(present, holder);
    if (fate !== "unknown") return fate === "dead";
    const stat = statSync(join(dir, present), { throwIfNoEntry: false });
    return stat !== undefined && Date.now() - stat.ctimeMs > leaseMs;
  }

  // A rename replaces a folder only if that is empty, so a second file can never appear.
  function createTaken(): boolean {
    const draft = `${dir}.${holder}`;
    mkdirSync(draft, 0o700);
    try {
      writeFileSync(join(draft, holder), "");
      renameSync(draft, dir);
      return true;
    } catch (error) {
      rmSync(draft, { recursive: true, force: true });
      if (hasCode(error, "ENOTEMPTY", "EEXIST")) return false;
      throw error;
    }
  }

  function renew(): boolean {
    return succeeds(() => utimesSync(mine, new Date(), new Date()));
  }

  function release(): void {
    move(mine, free);
  }

  return { holding, tryTake, renew, release };
}

function move(from: string, to: string): boolean {
  return succeeds(() => renameSync(from, to));
}

function succeeds(step: () => void): boolean {
  return unlessMissing(() => step() ?? true) === true;
}
