// Plain JavaScript with no dependency, because scripts/build.js needs it before anything is installed or compiled.
import { mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** No set-up takes this long, so an older claim is from before a restart, whoever has its pid now. */
const longestClaimMs = 60 * 60 * 1000;

/**
 * Runs `work` while no other process works under `folder`. A process that died holds nothing.
 *
 * @example
 * await inTurn(".cache/lock", console.error, async () => compile());
 *
 * @template T
 * @param {string} folder
 * @param {(line: string) => void} say
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function inTurn(folder, say, work) {
  mkdirSync(folder, { recursive: true });
  const claim = join(folder, String(process.pid));
  for (let tries = 1; ; tries++) {
    // Claim first and look second: of two that arrive together, at least one sees the other.
    writeFileSync(claim, "");
    const rival = readdirSync(folder).find((pid) => Number(pid) !== process.pid && holds(folder, pid));
    if (rival === undefined) break;
    rmSync(claim, { force: true });
    if (tries === 5) say(`Waiting for another set-up to finish (${join(folder, rival)} names its process).`);
    await sleep(50 + Math.random() * 200);
  }
  try {
    return await work();
  } finally {
    rmSync(claim, { force: true });
  }
}

/**
 * @param {string} folder
 * @param {string} pid
 */
function holds(folder, pid) {
  const claim = statSync(join(folder, pid), { throwIfNoEntry: false });
  if (!claim || Date.now() - claim.mtimeMs > longestClaimMs) return false;
  try {
    return process.kill(Number(pid), 0);
  } catch (error) {
    return /** @type {NodeJS.ErrnoException} */ (error).code === "EPERM";
  }
}
