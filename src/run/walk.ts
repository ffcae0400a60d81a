import { isUtf8 } from "node:buffer";
import { chmodSync, lstatSync, opendirSync, type Stats } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { nameProblem } from "../contract/names.js";

export interface Tree {
  files: { name: string; stats: Stats }[];
  folders: string[];
  skipped: { name: string; reason: string }[];
  complete: boolean;
}

export const MAX_ENTRIES = 20_000;

/**
 * Lists what a hostile program left. Its processes are all dead, so nothing changes between a look and a use. No link
 * is followed, nothing but folders is opened, and depth and count are bounded.
 */
export async function walkWorkspace(root: string, device: number): Promise<Tree> {
  const tree: Tree = { files: [], folders: [], skipped: [], complete: true };
  const pending = [""];
  let seen = 0;
  for (const prefix of pending) {
    // latin1 keeps a name's bytes, whatever they are.
    const folder = opendirSync(`${root}/${prefix}`, { encoding: "latin1" });
    try {
      for (let entry = folder.readSync(); entry; entry = folder.readSync()) {
        if (++seen > MAX_ENTRIES) return { ...tree, complete: false };
        if (seen % 256 === 0) await yieldTurn();
        const bytes = Buffer.from(entry.name, "latin1");
        const name = `${prefix}${bytes}`;
        const problem = isUtf8(bytes) ? nameProblem(name) : "is not UTF-8";
        if (problem) tree.skipped.push({ name, reason: `its name ${problem}` });
        else if (addEntry(tree, `${root}/${name}`, name, device)) pending.push(`${name}/`);
      }
    } finally {
      folder.closeSync();
    }
  }
  return tree;
}

/** Returns whether it is a folder to enter. */
function addEntry(tree: Tree, path: string, name: string, device: number): boolean {
  const stats = lstatSync(path);
  // Another device is a read-only mount, such as an input.
  if (stats.dev !== device) return false;
  if (!stats.isFile() && !stats.isDirectory()) {
    tree.skipped.push({ name, reason: stats.isSymbolicLink() ? "it is a symbolic link" : "it is not a regular file" });
    return false;
  }
  const needed = stats.isDirectory() ? 0o500 : 0o400;
  if ((stats.mode & needed) !== needed) chmodSync(path, (stats.mode & 0o777) | needed);
  if (stats.isDirectory()) tree.folders.push(name);
  else tree.files.push({ name, stats });
  return stats.isDirectory();
}
