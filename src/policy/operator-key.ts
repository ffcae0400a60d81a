import { randomBytes } from "node:crypto";
import { chmodSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SettingsError } from "../host/settings/error.js";
import type { Settings } from "../host/settings/settings.js";
import { hasCode, readIfPresent } from "../store/files.js";

type KeySettings = Pick<Settings, "state_dir" | "operator_key">;

/** Where the operator key is kept, unless a setting gives it. */
export function operatorKeyPath(stateDir: string): string {
  return join(stateDir, "operator.key");
}

/** The operator key, if it is set or a service has made one. */
export function readOperatorKey(settings: KeySettings): string | undefined {
  return settings.operator_key ?? readIfPresent(operatorKeyPath(settings.state_dir))?.trim();
}

/** The operator key, made if there is none. */
export function ensureOperatorKey(settings: KeySettings): string {
  if (settings.operator_key) return settings.operator_key;
  const path = operatorKeyPath(settings.state_dir);
  const key = readOperatorKey(settings) ?? makeKey(path);
  if (key === "") throw new SettingsError(`${path} is empty. Delete it, and a new operator key is made.`);
  if (statSync(path).mode & 0o077) chmodSync(path, 0o600);
  return key;
}

// A link appears whole and never replaces a file, so two first starts at once agree on one key.
function makeKey(path: string): string {
  const draft = `${path}.${randomBytes(6).toString("hex")}`;
  try {
    writeFileSync(draft, `fho_${randomBytes(24).toString("hex")}\n`, { mode: 0o600, flag: "wx", flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
  } finally {
    rmSync(draft, { force: true });
  }
  return readFileSync(path, "utf8").trim();
}
