import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export type KillSwitch = ReturnType<typeof openKillSwitch>;

const pollMs = 200;

/**
 * The switch is engaged while `<state-dir>/kill-switch` exists. So it survives a restart, and binds every process that
 * uses the directory. `onChange` is called when another process changes it.
 */
export function openKillSwitch(stateDir: string, onChange: (engaged: boolean) => void) {
  const path = join(stateDir, "kill-switch");
  let stored = existsSync(path);
  let engaged = stored;
  const timer = setInterval(poll, pollMs).unref();

  function poll(): void {
    if (existsSync(path) === stored) return;
    stored = !stored;
    if (engaged === stored) return;
    engaged = stored;
    onChange(engaged);
  }

  /** If the disk fails, this throws and leaves the switch engaged, whichever was asked. */
  function set(next: boolean): void {
    engaged ||= next;
    // Empty, so that a full disk has room for it.
    if (next) writeFileSync(path, "", { mode: 0o600 });
    else rmSync(path, { force: true });
    engaged = stored = next;
  }

  return { engaged: () => engaged, set, close: () => clearInterval(timer) };
}
