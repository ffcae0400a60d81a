import { lstatSync, readlinkSync, realpathSync } from "node:fs";
import { execa } from "execa";
import type { BwrapHost } from "../../bwrap/plan.js";
import { findProgram } from "./setup/host.js";

/** Finds bubblewrap and asks what it can do. Throws what is missing. */
export async function findBubblewrap(sandboxUid: number | null): Promise<BwrapHost> {
  const bwrap = findProgram("bwrap");
  if (!bwrap) throw new Error("bubblewrap (bwrap) is not installed");
  const { stdout } = await execa(bwrap, ["--help"], { reject: false });
  if (stdout.includes("--unshare-user") && !stdout.includes("--clearenv"))
    throw new Error("bubblewrap is older than 0.5, and lacks --clearenv");
  const links = ["/bin", "/sbin", "/lib", "/lib32", "/lib64"]
    .filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink())
    .map((path) => [path, readlinkSync(path)]);
  return {
    bwrap: realpathSync(bwrap),
    has: { size: stdout.includes("--size "), disableUserns: stdout.includes("--disable-userns") },
    links: Object.fromEntries(links),
    dropTo: sandboxUid === null ? null : { uid: sandboxUid, setpriv: findSetpriv() },
  };
}

function findSetpriv(): string {
  const setpriv = findProgram("setpriv");
  if (!setpriv) throw new Error("a root service needs setpriv, from util-linux, to start sandboxes as another user");
  return realpathSync(setpriv);
}
