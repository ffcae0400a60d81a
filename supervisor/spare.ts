import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { removeTree } from "./clean-up.js";
import type { Init } from "./init.js";

/** A sandbox that was started before its request, and shows an empty directory in place of the request's. */
export interface Spare {
  init: Init;
  directory: string;
}

export async function startSpare(home: string, launch: (directory: string) => Promise<Init>): Promise<Spare> {
  const directory = `${home}/spare-${randomUUID()}`;
  mkdirSync(directory);
  try {
    chmodSync(directory, 0o755);
    return { init: await launch(directory), directory };
  } catch (error) {
    await removeTree(directory);
    throw error;
  }
}

export function discardSpare({ init, directory }: Spare): Promise<void> {
  return init.dispose().finally(() => removeTree(directory));
}

/** Has a spare show the wanted directory, to which nothing may be written meanwhile. Null if it cannot. */
export async function useSpare(spare: Spare, wanted: string): Promise<Init | null> {
  try {
    // A mount follows its folder through a rename, so the spare's folder becomes the wanted one.
    for (const name of readdirSync(wanted)) renameSync(`${wanted}/${name}`, `${spare.directory}/${name}`);
    renameSync(spare.directory, wanted);
    return spare.init;
  } catch (error) {
    await discardSpare(spare);
    // The runs folder may be a mount of its own.
    if ((error as NodeJS.ErrnoException).code === "EXDEV") return null;
    throw error;
  }
}
