import { z } from "zod";
import { auditSettings } from "./audit.js";
import { governanceSettings } from "./governance.js";
import { runnerSettings } from "./runner.js";
import { serverSettings } from "./server.js";
import { sessionSettings } from "./sessions.js";

/** Every setting, once. Flags, `FUMEHOOD_*` variables, config keys and their docs all come from this schema. */
export const settingsSchema = z.strictObject({
  ...serverSettings,
  ...runnerSettings,
  ...governanceSettings,
  ...sessionSettings,
  ...auditSettings,
});

export type Settings = z.infer<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;
