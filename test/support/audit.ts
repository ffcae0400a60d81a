import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The whole audit log of a state directory, as it is on disk. */
export function readAuditText(stateDir: string): string {
  const folder = join(stateDir, "audit");
  return readdirSync(folder)
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => readFileSync(join(folder, name), "utf8"))
    .join("");
}
