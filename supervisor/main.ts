/**
 * The supervisor's entry point.
 *
 * Four kinds of process exist. The service talks to callers, and starts this process in an OS session of its own.
 * The supervisor trusts the service, and needs nothing from it: deadlines, limits, kills and clean-up go on while the
 * service is stopped, and when it dies. Each sandbox has an init, our code, which a backend starts. It puts files in
 * place, starts each step and reports how that ended; the supervisor bounds what it says, and can kill without it. A
 * step is hostile, and so is every byte and file that it leaves.
 */

import { createBwrapBackend } from "../bwrap/backend.js";
import { createLauncher } from "../bwrap/launcher.js";
import { createSeatbeltBackend } from "../seatbelt/backend.js";
import { serve } from "./serve.js";

serve((config, warn) => {
  if (config.bwrap) return createBwrapBackend(createLauncher(config, config.bwrap, warn));
  if (process.platform === "darwin") return createSeatbeltBackend(config);
  throw new Error("There is no sandbox for this platform.");
});
