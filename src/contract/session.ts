import { z } from "zod";

export const modes = ["ask", "accept-edits", "unattended"] as const;
export type Mode = (typeof modes)[number];

export const spendingSchema = z.strictObject({
  runs: z.int().min(0),
  cpu_ms: z.number().min(0),
  output_bytes: z.int().min(0),
  cost: z.number().min(0),
});

export const sessionOptionsSchema = z.strictObject({
  mode: z.enum(modes).optional(),
  tools: z.array(z.string()).optional().describe("The tools that the session may call. An empty list allows none."),
  languages: z.array(z.string()).optional(),
  profiles: z.array(z.string()).optional(),
  budget: spendingSchema.partial().optional(),
  ttl_s: z.int().min(1).optional().describe("The session ends after this long unused."),
});

export const sessionSchema = z.object({
  id: z.string(),
  state: z.enum(["active", "aborted"]),
  mode: z.enum(modes),
  tools: z.array(z.string()).nullable(),
  languages: z.array(z.string()).nullable(),
  profiles: z.array(z.string()).nullable(),
  budget: spendingSchema.partial(),
  spent: spendingSchema,
  ttl_s: z.int(),
  created_at: z.string(),
  expires_at: z.string(),
});

export const newSessionSchema = sessionSchema.extend({ token: z.string() });

export const fileEntrySchema = z.object({ name: z.string(), size: z.int(), sha256: z.string() });

export type Spending = z.infer<typeof spendingSchema>;
export type SessionOptions = z.infer<typeof sessionOptionsSchema>;
export type SessionInfo = z.infer<typeof sessionSchema>;
export type NewSession = z.infer<typeof newSessionSchema>;
export type FileEntry = z.infer<typeof fileEntrySchema>;
