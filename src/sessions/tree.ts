import { z } from "zod";
import { foldersOf } from "../contract/names.js";
import type { FileEntry } from "../contract/session.js";

const storedFileSchema = z.object({
  name: z.string(),
  size: z.int().min(0),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  executable: z.boolean(),
});

export const deltaSchema = z.object({
  put: z.array(storedFileSchema),
  remove: z.array(z.string()),
  mkdir: z.array(z.string()),
  rmdir: z.array(z.string()),
});

export type StoredFile = z.infer<typeof storedFileSchema>;

/** What turns one tree into another. */
export type Delta = z.infer<typeof deltaSchema>;

/** One version of a workspace. `folders` has every folder, empty or not. */
export interface Tree {
  readonly files: ReadonlyMap<string, StoredFile>;
  readonly folders: ReadonlySet<string>;
}

export interface MutableTree extends Tree {
  readonly files: Map<string, StoredFile>;
  readonly folders: Set<string>;
}

export function treeOf(files: Iterable<StoredFile> = [], folders: Iterable<string> = []): MutableTree {
  const tree: MutableTree = { files: new Map(), folders: new Set(folders) };
  for (const file of files) tree.files.set(file.name, file);
  for (const name of [...tree.files.keys(), ...tree.folders]) {
    for (const parent of foldersOf(name)) tree.folders.add(parent);
  }
  return tree;
}

export function copyOf(tree: Tree): MutableTree {
  return { files: new Map(tree.files), folders: new Set(tree.folders) };
}

export function difference(from: Tree, to: Tree): Delta {
  const isSame = (a: StoredFile, b?: StoredFile) => a.sha256 === b?.sha256 && a.executable === b.executable;
  return {
    put: [...to.files.values()].filter((file) => !isSame(file, from.files.get(file.name))),
    remove: [...from.files.keys()].filter((name) => !to.files.has(name)),
    mkdir: [...to.folders].filter((name) => !from.folders.has(name)),
    rmdir: [...from.folders].filter((name) => !to.folders.has(name)),
  };
}

export function isEmpty({ put, remove, mkdir, rmdir }: Delta): boolean {
  return put.length + remove.length + mkdir.length + rmdir.length === 0;
}

/** Changes the tree, and returns the delta that changes it back. */
export function apply(tree: MutableTree, delta: Delta): Delta {
  const written = delta.put.map((file) => file.name);
  const undo = {
    put: [...written, ...delta.remove].flatMap((name) => tree.files.get(name) ?? []),
    remove: written.filter((name) => !tree.files.has(name)),
    mkdir: delta.rmdir,
    rmdir: delta.mkdir,
  };
  for (const name of delta.remove) tree.files.delete(name);
  for (const file of delta.put) tree.files.set(file.name, file);
  for (const name of delta.rmdir) tree.folders.delete(name);
  for (const name of delta.mkdir) tree.folders.add(name);
  return undo;
}

export function entriesOf(tree: Tree): FileEntry[] {
  return [...tree.files.values()]
    .map(({ name, size, sha256 }) => ({ name, size, sha256 }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
