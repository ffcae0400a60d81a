import type { RunEvent, RunResult } from "../../contract/result.js";
import { visible } from "../../contract/visible.js";

type Stream = "stdout" | "stderr";

/**
 * Shows a program's output as it comes. Events stop at `output_bytes`, so `finish` adds the tail that the result kept.
 */
export class LiveOutput {
  readonly #shown = { stdout: 0, stderr: 0 };

  show(event: RunEvent): void {
    if (!("text" in event)) return;
    this.#shown[event.type] += Buffer.byteLength(event.text);
    write(event.type, event.text);
  }

  finish(result: RunResult): void {
    if (result.compile) write("stderr", result.compile.stdout + result.compile.stderr);
    for (const stream of ["stdout", "stderr"] as const) {
      const dropped = result.truncated[stream];
      const text = result[stream];
      const marker = `\n[… ${dropped} bytes truncated …]\n`;
      const at = dropped > 0 ? text.indexOf(marker) : -1;
      if (at === -1) continue;
      const unseen = Buffer.byteLength(text.slice(0, at)) + dropped - this.#shown[stream];
      if (unseen > 0) write(stream, `\n[… ${unseen} bytes truncated; raise --limit output_bytes=N …]\n`);
      write(stream, Buffer.from(text.slice(at + marker.length)).toString("utf8", Math.max(0, -unseen)));
    }
  }
}

/** A pipe gets the program's text as it is. A terminal would obey its escapes. */
function write(stream: Stream, text: string): void {
  process[stream].write(process[stream].isTTY ? visible(text.replaceAll("\r\n", "\n")) : text);
}
