import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { createLock, type Lock } from "../store/lock.js";

const retryMs = 10;
const renewMs = 1000;

/** A session's turn, held against other processes. */
export interface Hold {
  /** The last holder died in its turn, and may have left half a commit. */
  followsCrash: boolean;
  /** False once it was released, or the session ended, or another process took this one for dead. */
  isHeld(): boolean;
  release(): void;
}

/** Waits until no other process is changing the session in `dir`. Calls of this process have been put in line already. */
export async function holdTurn(dir: string, holder: string, signal: AbortSignal | undefined): Promise<Hold> {
  const lock = createLock(join(dir, ".turn"), holder);
  // Without this, a process with a line of calls would take the lock back at once, and starve the others.
  const wanted = join(dir, ".turn-wanted");
  if (existsSync(wanted)) {
    rmSync(wanted, { force: true });
    await setTimeout(3 * retryMs);
  }
  const followsCrash = (await take(lock, wanted, signal)) === "abandoned";

  let released = false;
  function isHeld(): boolean {
    try {
      return !released && lock.renew();
    } catch {
      return false;
    }
  }
  const renewal = setInterval(isHeld, renewMs).unref();
  function release(): void {
    released = true;
    clearInterval(renewal);
    lock.release();
  }
  return { followsCrash, isHeld, release };
}

async function take(lock: Lock, wanted: string, signal: AbortSignal | undefined) {
  for (;;) {
    signal?.throwIfAborted();
    const found = lock.tryTake();
    if (found) return found;
    writeFileSync(wanted, "");
    await setTimeout(retryMs);
  }
}
