import { z } from "zod";
import { Refusal } from "../../../contract/errors.js";
import { checkName } from "../../../contract/names.js";
import type { ToolContext } from "../tool.js";

export const pathArgument = z.string().describe("The file's name, relative to the working directory.");

/** The call's session. A file tool is refused without one. */
export function sessionOf({ session, call }: ToolContext): string {
  if (session !== undefined) return session;
  throw new Refusal("invalid_request", `${call.tool} needs a session, and this call has none. Pass files as inputs.`);
}

/** Models also give the absolute path that their programs see. */
export function relative(path: string): string {
  return path.replace(/^(\/workspace|\.)(\/|$)/, "");
}

/** The checked name of the file at a model's `path`. */
export function fileName(path: string): string {
  return checkName(relative(path), "path");
}

/** The test that git and grep use: text has no NUL near its start. */
export function isBinary(bytes: Uint8Array): boolean {
  return bytes.subarray(0, 8192).includes(0);
}

/** The same bytes, not a copy. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
