import { foldersOf, nameProblem } from "../contract/names.js";
import type { FileEntry } from "../contract/session.js";
import type { Entry } from "./types.js";

export type Entries = ReadonlyMap<string, Entry>;
export type StoredFile = Entry & { kind: "file" };

/** One version of a session's files. It is never changed. */
export interface Tree {
  readonly entries: Entries;
  /** The apparent size of all files: a sparse one counts in full. */
  readonly bytes: number;
}

/** What turns one tree into another. `removed` has every name that goes, and none of `put`. */
export interface Delta {
  put: Entry[];
  removed: string[];
}

const maxTargetBytes = 4095;
/** Up to here, the year 2106, a time that is set as a number of seconds keeps its microseconds. */
const latestUs = (2 ** 32 - 1) * 1e6;

export const emptyTree = treeOf(new Map());

export function treeOf(entries: Entries): Tree {
  let bytes = 0;
  for (const entry of entries.values()) if (entry.kind === "file") bytes += entry.size;
  return { entries, bytes };
}

/** The entry with a mode and a time that every host can set. */
export function normalised<T extends Pick<Entry, "mode" | "mtimeUs">>(entry: T): T {
  const mtimeUs = Math.min(Math.max(Math.floor(entry.mtimeUs) || 0, 0), latestUs);
  return { ...entry, mode: entry.mode & 0o777, mtimeUs };
}

/**
 * Removes, then puts, and makes the folders that are missing. With no change it returns `tree` itself, without a look
 * at its other entries. Check the result with `problemOf`.
 */
export function edit(tree: Tree, { put, removed }: Delta): Tree {
  const gone = new Set(removed.filter((name) => tree.entries.has(name)));
  if (gone.size === 0 && put.every((entry) => isSame(entry, tree.entries.get(entry.name)))) return tree;
  for (const { name, kind } of put) if (kind !== "folder") gone.add(name);
  const entries = new Map(tree.entries);
  const losesFolder = [...gone].some((name) => entries.get(name)?.kind === "folder");
  for (const name of losesFolder ? entries.keys() : gone) {
    if (gone.has(name) || foldersOf(name).some((folder) => gone.has(folder))) entries.delete(name);
  }
  for (const entry of put) entries.set(entry.name, entry);
  for (const name of put.flatMap((entry) => foldersOf(entry.name))) {
    if (!entries.has(name)) entries.set(name, { name, kind: "folder", mode: 0o755, mtimeUs: Date.now() * 1000 });
  }
  return treeOf(entries);
}

/** Why an entry cannot be made in a real folder, or null. It follows "a name that it made", and never quotes one. */
export function problemOf(entry: Entry, { entries }: Tree): string | null {
  const problem = nameProblem(entry.name);
  if (problem) return problem;
  if (foldersOf(entry.name).some((name) => entries.get(name)?.kind !== "folder")) return "lies beneath a file or link";
  if (entry.kind === "file" && !(Number.isInteger(entry.size) && entry.size >= 0)) return "is a file with no size";
  if (entry.kind !== "link") return null;
  const fits = Buffer.byteLength(entry.target) <= maxTargetBytes && /^[^\0\p{Surrogate}]+$/u.test(entry.target);
  return fits ? null : "is a link whose target is not a path";
}

export function difference(from: Entries, to: Entries): Delta {
  const delta: Delta = { put: [], removed: [] };
  if (from === to) return delta;
  for (const entry of to.values()) if (!isSame(entry, from.get(entry.name))) delta.put.push(entry);
  for (const name of from.keys()) if (!to.has(name)) delta.removed.push(name);
  return delta;
}

function isSame(entry: Entry, other: Entry | undefined): boolean {
  return entry === other || (entry.mtimeUs === other?.mtimeUs && isSameButForTime(entry, other));
}

export function isSameButForTime(entry: Entry, other: Entry | undefined): boolean {
  return entry.kind === other?.kind && entry.mode === other.mode && contentOf(entry) === contentOf(other);
}

export function contentOf(entry: Entry): string {
  return entry.kind === "file" ? `${entry.size} ${entry.sha256}` : entry.kind === "link" ? entry.target : "";
}

export function filesOf({ entries }: Tree): FileEntry[] {
  return [...entries.values()]
    .filter((entry) => entry.kind === "file")
    .map(({ name, size, sha256 }) => ({ name, size, sha256 }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}
