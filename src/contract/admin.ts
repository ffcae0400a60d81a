import { z } from "zod";
import { judgeStatuses } from "./judge.js";

export const runSummarySchema = z.object({
  id: z.string(),
  state: z
    .enum(["waiting", "queued", "running", "finished"])
    .describe("A `waiting` run needs approval, its session's turn, room in a budget or its inputs."),
  status: z.enum(judgeStatuses).nullable(),
  profile: z.string(),
  caller: z.string(),
  session: z.string().nullable(),
  created_at: z.string(),
  wall_ms: z.number().nullable(),
});

export const approvalSchema = z.object({
  id: z.string(),
  caller: z.string(),
  session: z.string().nullable(),
  action: z.string().describe("The tool or operation."),
  reason: z.string(),
  destructive: z.boolean(),
  detail: z.string().describe("The code, command, file name or URL. Untrusted text."),
  created_at: z.string(),
  expires_at: z.string(),
});

export const answerSchema = z.strictObject({ decision: z.enum(["allow", "deny"]) });

export const killSwitchSchema = z.strictObject({ engaged: z.boolean() });

export type RunSummary = z.infer<typeof runSummarySchema>;
export type Approval = z.infer<typeof approvalSchema>;
