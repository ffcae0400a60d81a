import { count } from "../../../contract/text.js";
import { clip } from "./compose.js";

const heading = "Traceback (most recent call last):\n";
const searchedBytes = 256 * 1024;
/** Functions that recurse through each other leave a thousand frames, all of them the program's own. */
const keptBytes = 8 * 1024;

/**
 * Splits Python's stderr into what came before the traceback, and the traceback without the frames inside libraries.
 * The frame that raised always stays.
 */
export function splitTraceback(stderr: string): { before: string; traceback: string } {
  const found = stderr.indexOf(heading, Math.max(0, stderr.length - searchedBytes));
  if (found < 0) return { before: stderr, traceback: "" };
  const start = stderr.lastIndexOf("\n", found) + 1;
  return { before: stderr.slice(0, start), traceback: clip(dropLibraryFrames(stderr.slice(start)), keptBytes) };
}

function dropLibraryFrames(traceback: string): string {
  // An entry is a line together with the source lines indented under it.
  const entries = traceback.split(/\n(?! {4})/);
  const kept: string[] = [];
  let dropped = 0;
  for (const [index, entry] of entries.entries()) {
    if (isLibraryFrame(entry) && isFrame(entries[index + 1] ?? "")) {
      dropped++;
      continue;
    }
    if (dropped > 0) kept.push(`  [... ${count(dropped, "library frame")} ...]`);
    dropped = 0;
    kept.push(entry);
  }
  return kept.join("\n");
}

function isFrame(entry: string): boolean {
  return entry.startsWith('  File "');
}

function isLibraryFrame(entry: string): boolean {
  const path = entry.split('"', 2)[1] ?? "";
  return isFrame(entry) && /\/(site|dist)-packages\/|\/lib\/python3|^<frozen |\.p(yx|xi)$/.test(path);
}
