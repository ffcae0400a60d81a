import { z } from "zod";

/** The longest that a timer can wait. */
const milliseconds = z.int().max(2 ** 31 - 1);

/** Settings of the HTTP service and its log. */
export const serverSettings = {
  host: z.string().min(1).default("127.0.0.1").describe("The address to listen on. Any but loopback needs API keys."),
  port: z.int().min(0).max(65535).default(8700).describe("The port to listen on. 0 takes a free one."),
  log_level: z
    .enum(["trace", "debug", "info", "warn", "error", "silent"])
    .default("info")
    .describe("The least important lines to log. Each request is one line at `info`."),
  log_format: z
    .enum(["auto", "json", "pretty"])
    .default("auto")
    .describe("`auto` is readable on a terminal, and JSON elsewhere."),
  body_budget_mb: z
    .int()
    .min(1)
    .default(256)
    .describe("Memory for request bodies and unread answers. Beyond it the answer is 429."),
  answer_disk_mb: z
    .int()
    .min(1)
    .default(2048)
    .describe("Disk for the artifacts of unread answers. Beyond it the answer is 429."),
  client_timeout_ms: milliseconds
    .min(100)
    .default(30_000)
    .describe("How long a client may take over its headers, or stall while it sends or reads."),
  upload_timeout_ms: milliseconds.min(100).default(300_000).describe("How long a whole request may take to arrive."),
  drain_delay_ms: milliseconds
    .min(0)
    .default(0)
    .describe("After SIGTERM, how long `/readyz` fails while requests are still served, so that a balancer notices."),
  drain_grace_ms: milliseconds
    .min(0)
    .default(30_000)
    .describe("After that delay, how long admitted runs get to finish before they are cancelled."),
};
