import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { openFileLock, tryTake } from "../../store/file-lock.js";
import type { Context } from "./types.js";

/** Does `work` while nothing else is changing the runtime directory. */
export async function alone(
  { runtimeDir, say }: Pick<Context, "runtimeDir" | "say">,
  work: () => Promise<void>,
): Promise<void> {
  // A root service runs its sandboxes as another user, who must be able to read all of this.
  const umask = process.umask(0o022);
  using _ = { [Symbol.dispose]: () => void process.umask(umask) };
  mkdirSync(runtimeDir, { recursive: true });
  const lock = openFileLock(join(runtimeDir, ".lock.db"));
  try {
    for (let tries = 1; !tryTake(lock); tries++) {
      if (tries === 5) say(`Waiting for another set-up of ${runtimeDir} to finish.`);
      await sleep(200);
    }
    await work();
  } finally {
    lock.close();
  }
}
