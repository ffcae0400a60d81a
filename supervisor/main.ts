/**
 * The supervisor's entry point.
 *
 * Four kinds of process exist. The service talks to callers, and starts this process in an OS session of its own.
 * The supervisor trusts the service, and needs nothing from it: deadlines, limits, kills and clean-up go on while the
 * service is stopped, and when it dies. Each sandbox has an init, our code, which waits for the program and reports how
 * it ended; on macOS that is the waiter, which stays outside. The program is hostile, and so is every byte and file
 * that it leaves.
 */

import { createLinuxBackend, createSite } from "./linux/backend.js";
import { createMacosBackend } from "./macos/backend.js";
import { serve } from "./serve.js";

serve((config, warn) => {
  if (config.bwrap) return createLinuxBackend(createSite(config, config.bwrap, warn));
  if (process.platform === "darwin") return createMacosBackend(config);
  throw new Error("There is no sandbox for this platform.");
});
