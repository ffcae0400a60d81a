import { expect, test } from "vitest";
import { createLogger, redactLog } from "../src/log.js";

test("writes JSON lines, and redacts those of child loggers too", () => {
  const lines = [];
  const log = createLogger({ log_level: "info", log_format: "json" }, { write: (line) => lines.push(line) });
  const child = log.child({ part: "runner" });
  redactLog(log, (line) => line.replaceAll("hunter2", "[redacted]"));
  child.warn({ cause: "bad hunter2" }, "failed");
  child.debug("not this");
  expect(lines.map((line) => JSON.parse(line))).toEqual([
    { level: "warn", time: expect.any(String), part: "runner", cause: "bad [redacted]", msg: "failed" },
  ]);
});
