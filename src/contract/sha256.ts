import { hash } from "node:crypto";

/** The digest as results, sessions and the audit log write it. */
export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content);
}
