export { Refusal, type RefusalCode } from "../contract/errors.js";
export type { Limits } from "../contract/limits.js";
export type { ProfileInfo } from "../contract/profile.js";
export type { Status } from "../contract/result.js";
export type { FileEntry, Mode, SessionInfo, SessionOptions } from "../contract/session.js";
export { ServiceError } from "./errors.js";
export { createClient } from "./remote.js";
export type { ClientOptions } from "./transport.js";
export type * from "./types.js";
