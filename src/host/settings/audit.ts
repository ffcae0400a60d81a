import { z } from "zod";

/** Settings of the audit log. */
export const auditSettings = {
  audit_max_mb: z
    .int()
    .min(1)
    .default(1024)
    .describe("The size of all audit files together. Beyond it the oldest file is dropped."),
};
