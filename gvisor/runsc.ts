import { execFile } from "node:child_process";
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { promisify } from "node:util";
import type { Mount } from "../supervisor/mounts.js";
import { mendStatx, type Place } from "./statx.js";

export interface Runsc {
  file: string;
  /** It and the programs that it starts. */
  paths: string[];
  flags: string[];
  /** What its sandboxes need besides the usual mounts. */
  mounts: Mount[];
}

const REQUIRED = { rootless: "true", network: "none", "file-access-mounts": "shared", "ignore-cgroups": "true" };
/** A release that lacks one of these behaves so anyway. Without `directfs`, gVisor's kernel can open no host file itself. */
const OPTIONAL = {
  directfs: "false",
  overlay2: "none",
  "host-uds": "none",
  "host-fifo": "none",
  "gofer-network-namespace": "new",
};

/** The last one that was asked, by its file and the time at which that changed. */
let known: { stamp: string; runsc: Promise<Runsc> } | undefined;

/** Finds runsc, and asks which flags it has. Throws what is missing. */
export async function findRunsc(place: Place): Promise<Runsc> {
  const found = place.path
    .split(":")
    .map((folder) => `${folder}/runsc`)
    .find((file) => isAbsolute(file) && existsSync(file));
  if (!found) throw new Error("gVisor (runsc) is not installed");
  const file = realpathSync(found);
  const stamp = `${file} ${statSync(file).ctimeMs}`;
  if (known?.stamp !== stamp) known = { stamp, runsc: askRunsc(file, place) };
  return known.runsc.catch((error: Error) => {
    known = undefined;
    throw error;
  });
}

async function askRunsc(file: string, place: Place): Promise<Runsc> {
  const { stdout, stderr } = await promisify(execFile)(file, ["flags"], { env: {}, timeout: 20_000 });
  const has = (name: string): boolean => new RegExp(`^ *-${name}( |$)`, "m").test(stdout + stderr);
  const missing = Object.keys(REQUIRED).find((name) => !has(name));
  if (missing) throw new Error(`${file} is too old, and lacks --${missing}`);
  return {
    file,
    // That flag came in 2023.
    mounts: has("directfs") ? [] : await mendStatx(place),
    paths: [file, `${dirname(file)}/gvisor-bin`].filter((one) => existsSync(one)),
    flags: Object.entries({ ...REQUIRED, ...OPTIONAL }).flatMap(([name, value]) =>
      has(name) ? `--${name}=${value}` : [],
    ),
  };
}
