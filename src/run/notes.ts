import type { RunResult } from "../contract/result.js";

/** Reads what the Python runner wrote. A program can write anything there, so it is bounded and decides no status. */
export function readNotes(bytes: Uint8Array, failed: boolean): Pick<RunResult, "result" | "exception"> {
  const [kind, first = "", message = "", line = ""] = Buffer.from(bytes.subarray(0, 40_000)).toString().split("\0", 4);
  const exception = {
    type: first.slice(0, 256),
    message: message.slice(0, 4096),
    line: /^\d{1,9}$/.test(line) ? Number(line) : null,
  };
  return { result: kind === "result" ? first : null, exception: kind === "exception" && failed ? exception : null };
}
