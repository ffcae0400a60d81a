import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { listFiles } from "../../src/audit/folder.js";
import { openAuditLog } from "../../src/audit/log.js";
import type { AuditOptions } from "../../src/audit/types.js";
import { tempDir } from "../support/temp.js";

export function open(options: Partial<AuditOptions> = {}) {
  const dir = options.dir ?? join(tempDir(), "audit");
  const log = openAuditLog({ ...options, dir });
  onTestFinished(() => log.close());
  return { dir, log };
}

/** A closed log of `count` records. Nothing else has its lock, so they are written at once. */
export function filled(count: number, options: Partial<AuditOptions> = {}): string {
  const { dir, log } = open(options);
  for (let n = 1; n <= count; n++) log.write({ type: "note", n });
  log.close();
  return dir;
}

export const pathsIn = (dir: string) => listFiles(dir).map((name) => join(dir, name));
export const newestIn = (dir: string) => pathsIn(dir).at(-1) as string;
export const linesOf = (path: string) => readFileSync(path, "utf8").split("\n").slice(0, -1);
export const recordsIn = (dir: string) => pathsIn(dir).flatMap((path) => linesOf(path).map((line) => JSON.parse(line)));

export function editLines(path: string, edit: (lines: string[]) => string[]): void {
  const lines = edit(linesOf(path));
  writeFileSync(path, lines.map((line) => `${line}\n`).join(""));
}
