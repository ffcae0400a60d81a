import { createHash } from "node:crypto";

/**
 * The digest as results, sessions and the audit log write it.
 *
 * @example
 * sha256("").slice(0, 8); // "e3b0c442"
 */
export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}
