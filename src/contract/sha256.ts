import { createHash } from "node:crypto";

/** The digest as results, sessions and the audit log write it. */
export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}
