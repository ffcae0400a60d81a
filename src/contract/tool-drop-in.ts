import { z } from "zod";
import { bounds } from "./limits.js";

// Both products ignore fields that they do not know, and their clients' versions differ, so these schemas do too.

/** The body of `POST /v1/sandbox/run`. */
export const difyRequestSchema = z.object({
  language: z.string().meta({ examples: ["python3", "nodejs"] }),
  code: z.string(),
  preload: z.string().optional().describe("Runs before the code, in the same sandbox."),
  enable_network: z.boolean().optional().describe("Accepted. There is still no network."),
});

export const difyResponseSchema = z.object({
  code: z.int().describe("0 whenever the program was started, and otherwise minus the refusal's HTTP status."),
  message: z.string(),
  data: z.object({ stdout: z.string(), stderr: z.string(), error: z.string(), exit_code: z.int() }).nullable(),
});

/** The body of `POST /run_code`. */
export const fusionRequestSchema = z.object({
  code: z.string(),
  language: z
    .string()
    .meta({ description: "Or the name of a profile.", examples: ["python", "pytest", "nodejs", "bash", "cpp"] }),
  run_timeout: z.number().positive().optional().describe("Seconds. 10 by default."),
  compile_timeout: z
    .number()
    .min(0)
    .default(10)
    .describe("Seconds, for the compiler. It also bounds the wait for a slot."),
  memory_limit_MB: z.int().default(-1).describe("-1 for the profile's default."),
  stdin: z.string().optional(),
  files: z.record(z.string(), z.string().nullable()).default({}).describe("Path to base64 content."),
  fetch_files: z.array(z.string()).max(bounds.inputs).default([]).describe("Paths to return after the run."),
});

const fusionCommandSchema = z.object({
  status: z.enum(["Finished", "Error", "TimeLimitExceeded"]),
  execution_time: z.number().nullable(),
  cpu_time: z.number().nullable(),
  return_code: z.int().nullable(),
  stdout: z.string(),
  stderr: z.string(),
});

export const fusionResponseSchema = z.object({
  status: z.enum(["Success", "Failed", "SandboxError"]),
  message: z.string(),
  compile_result: fusionCommandSchema.nullable(),
  run_result: fusionCommandSchema.nullable(),
  executor_pod_name: z.null(),
  files: z.record(z.string(), z.string()),
});

export type DifyResponse = z.infer<typeof difyResponseSchema>;
export type FusionRequest = z.infer<typeof fusionRequestSchema>;
export type FusionResponse = z.infer<typeof fusionResponseSchema>;
