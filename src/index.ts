export * from "./client/index.js";
export { SettingsError } from "./config/error.js";
export type { SettingsInput as Settings } from "./config/settings.js";
export type { Approver } from "./embed/approvals.js";
export { createFumehood, type Fumehood, type FumehoodOptions } from "./embed/fumehood.js";
export type { Approval } from "./engine/types.js";
