// history.jsonl is a base tree, then one line for each change. The newline that ends a line is its commit.
import { appendFileSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { changeSchema } from "../contract/session.js";
import { parseJson, replaceFile } from "../store/files.js";
import { checkVersion, damaged, formatVersion } from "./record.js";
import { apply, copyOf, type Delta, deltaSchema, difference, isEmpty, type Tree, treeOf } from "./tree.js";

const baseSchema = deltaSchema.extend({ forgotten: z.int().min(0) });
const storedChangeSchema = changeSchema.pick({ id: true, kind: true, time: true }).extend(deltaSchema.shape);

export type StoredChange = z.infer<typeof storedChangeSchema>;

export interface History {
  readonly tree: Tree;
  readonly steps: readonly Step[];
  /** How many older changes were folded into the base. */
  readonly forgotten: number;
  /** The length of the committed lines. */
  readonly bytes: number;
  /** Tells whether the file has changed since it was read. */
  readonly stamp: string;
}

export interface Step {
  change: StoredChange;
  undo: Delta;
  bytes: number;
}

export function historyPath(dir: string): string {
  return join(dir, "history.jsonl");
}

export function startHistory(dir: string): void {
  replaceFile(historyPath(dir), baseLine(treeOf(), 0), { flush: true });
}

/** Returns `cached` if no process has changed the file since. */
export function readHistory(dir: string, cached?: History): History {
  const stamp = stampOf(dir);
  if (cached?.stamp === stamp) return cached;
  const content = readFileSync(historyPath(dir));
  const bytes = content.lastIndexOf("\n") + 1;
  const [first = "", ...lines] = content.toString("utf8", 0, bytes).split("\n").slice(0, -1);
  const stored = parseJson(first);
  checkVersion(dir, stored);
  const base = baseSchema.safeParse(stored).data;
  if (!base) throw damaged(dir, "history.jsonl");
  const tree = treeOf(base.put, base.mkdir);
  const steps = lines.map((line) => {
    const change = storedChangeSchema.safeParse(parseJson(line)).data;
    if (!change) throw damaged(dir, "history.jsonl");
    return { change, undo: apply(tree, change), bytes: Buffer.byteLength(line) + 1 };
  });
  return { tree, steps, forgotten: base.forgotten, bytes, stamp };
}

export function appendChange(dir: string, history: History, change: StoredChange): History {
  const line = Buffer.from(`${JSON.stringify(change)}\n`);
  // What follows the last newline is a commit that a crash or a full disk cut short.
  if (statSync(historyPath(dir)).size > history.bytes) truncateSync(historyPath(dir), history.bytes);
  appendFileSync(historyPath(dir), line);
  const next = isEmpty(change) ? undefined : copyOf(history.tree);
  const step = { change, undo: next ? apply(next, change) : change, bytes: line.length };
  return {
    tree: next ?? history.tree,
    steps: [...history.steps, step],
    forgotten: history.forgotten,
    bytes: history.bytes + line.length,
    stamp: stampOf(dir),
  };
}

/** Folds the oldest changes into the base. */
export function forgetOldest(dir: string, history: History, count: number): History {
  const steps = history.steps.slice(count);
  const forgotten = history.forgotten + count;
  const lines = steps.map(({ change }) => `${JSON.stringify(change)}\n`);
  const text = baseLine(treeBefore(history, count), forgotten) + lines.join("");
  replaceFile(historyPath(dir), text, { flush: true });
  return { tree: history.tree, steps, forgotten, bytes: Buffer.byteLength(text), stamp: stampOf(dir) };
}

export function treeBefore(history: History, stepIndex: number): Tree {
  const tree = copyOf(history.tree);
  for (const { undo } of history.steps.slice(stepIndex).reverse()) apply(tree, undo);
  return tree;
}

/** The contents that the present files, or any version that can be restored, still need. */
export function neededBlobs({ tree, steps }: History): Set<string> {
  return new Set([...tree.files.values(), ...steps.flatMap(({ undo }) => undo.put)].map((file) => file.sha256));
}

function baseLine(tree: Tree, forgotten: number): string {
  return `${JSON.stringify({ v: formatVersion, forgotten, ...difference(treeOf(), tree) })}\n`;
}

function stampOf(dir: string): string {
  const { ino, size, ctimeMs } = statSync(historyPath(dir));
  return `${ino} ${size} ${ctimeMs}`;
}
