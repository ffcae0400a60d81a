import { z } from "zod";
import { judgeStatuses } from "./judge.js";
import { usageSchema } from "./result.js";

const time = z
  .string()
  .refine(
    (text) => /^\d{4}-/.test(text) && !Number.isNaN(Date.parse(text)),
    "must be a time such as 2026-01-31T09:00:00Z",
  );
export const historyStatuses = [...judgeStatuses, "refused"] as const;

export const historyQuerySchema = z.strictObject({
  id: z.string().optional().describe("A run's or a request's."),
  caller: z.string().optional(),
  session: z.string().optional(),
  status: z.enum(historyStatuses).optional(),
  since: time.optional(),
  until: time.optional(),
  limit: z.coerce.number().int().min(1).max(1000).optional().describe("50 by default."),
  before: z.string().optional().describe("The id of the last row of the page before."),
});

export const historyRowSchema = z.object({
  id: z.string().describe("The run's. A refused call that was no run has one of its own."),
  time: z.string().describe("When it ended."),
  caller: z.string(),
  session: z.string().nullable(),
  request_id: z.string().nullable(),
  language: z.string().nullable(),
  status: z.enum(historyStatuses),
  message: z.string().nullable(),
  exit_code: z.int().nullable(),
  usage: usageSchema.nullable(),
});

const kept = z.string().nullable().describe("Null unless `history_text_kb` was set.");

export const historyDetailSchema = historyRowSchema.extend({
  operation: z.string().nullable(),
  profile: z.string().nullable(),
  refusal: z.string().nullable().describe("The error code of a refused call."),
  limits: z.record(z.string(), z.number().nullable()).nullable(),
  decision: z
    .object({ outcome: z.string(), reason: z.string(), by: z.string().nullable() })
    .nullable()
    .describe("The gate's."),
  code: kept,
  stdout: kept,
  stderr: kept,
});

export type HistoryQuery = z.infer<typeof historyQuerySchema>;
export type HistoryRow = z.infer<typeof historyRowSchema>;
export type HistoryDetail = z.infer<typeof historyDetailSchema>;
