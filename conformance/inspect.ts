import { withDir } from "tmp-promise";
import type { Profile } from "../src/host/profiles/types.js";
import type { Settings } from "../src/host/settings/settings.js";
import type { RunnerState } from "../src/host/state.js";
import { createLogger } from "../src/log.js";
import { createRunner } from "../src/run/runner.js";

/** What a service with these settings would find on this host. Throws if it could run nothing. */
export function inspectHost(
  settings: Settings,
): Promise<{ state: RunnerState; profiles: ReadonlyMap<string, Profile> }> {
  return withDir(
    async ({ path }) => {
      const log = createLogger({ ...settings, log_level: "error" });
      const runner = await createRunner({ ...settings, state_dir: path, preload: [] }, log);
      const state = runner.state();
      await runner.close();
      if (state.problem !== null) throw new Error(state.problem);
      return { state, profiles: runner.profiles };
    },
    { unsafeCleanup: true },
  );
}
