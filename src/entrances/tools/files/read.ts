import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { Refusal } from "../../../contract/errors.js";
import { count } from "../../../contract/text.js";
import { escapeLabels } from "../../../contract/tool-label.js";
import { textBytes } from "../results/compose.js";
import { imageAdvice, imagePart } from "../results/images.js";
import { defineTool, reply } from "../tool.js";
import { asBuffer, fileName, isBinary, pathArgument, sessionOf } from "./workspace.js";

const pageBytes = textBytes - 1024;
const newline = 0x0a;

export const readFile = defineTool({
  name: "read_file",
  title: "Read a file",
  needsSession: true,
  schema: z.strictObject({
    path: pathArgument,
    offset: z.int().min(0).optional().describe("The first line to read. Lines count from 1."),
    limit: z.int().min(1).optional().describe("The most lines to read. 2000 by default."),
  }),
  describe: () =>
    "Read a file in the working directory. Each line comes after its number and a tab, which are not part of the " +
    "file. A long file comes a page at a time. A PNG or JPEG comes as an image.",
  async run({ path, offset, limit = 2000 }, context) {
    const bytes = asBuffer(await context.engine.sessions.readFile(sessionOf(context), fileName(path), context.call));
    const size = count(bytes.length, "byte");
    const image = imagePart(bytes);
    if (image) return reply([`The file is an image of ${size}, shown below.`], { image });
    if (isBinary(bytes)) return reply([`The file is binary (${size}). Read it with a program. ${imageAdvice}`]);
    if (bytes.length === 0) return reply(["The file is empty."]);

    const first = offset || 1;
    const { start, total } = await findLine(bytes, first);
    if (first > total) {
      const message = `offset is ${first}, and the file has ${count(total, "line")}.`;
      throw new Refusal("invalid_request", message, { field: "offset" });
    }
    const lines = readPage(bytes, start, first, limit);
    const last = first + lines.length - 1;
    const more = last < total ? [`To read on, call read_file with offset ${last + 1}.`] : [];
    return reply([`Lines ${first} to ${last} of ${total}.`, { source: "file", text: lines.join("\n") }, ...more], {
      rest: "The line is too long to show: use grep, or read it with a program.",
    });
  },
});

/** Where a line starts, and how many there are. A file may be hundreds of megabytes, so this yields as it counts. */
async function findLine(bytes: Buffer, wanted: number): Promise<{ start: number; total: number }> {
  let start = 0;
  let total = 1;
  for (let from = 0; from < bytes.length; from += 2 ** 20) {
    if (from > 0) await setImmediate();
    const to = Math.min(from + 2 ** 20, bytes.length - 1);
    for (let at = from; at < to; at++) {
      if (bytes[at] === newline && ++total === wanted) start = at + 1;
    }
  }
  return { start, total };
}

/** Whole lines only, so that the next page loses nothing. A first line that is too long is cut later. */
function readPage(bytes: Buffer, start: number, first: number, limit: number): string[] {
  const lines: string[] = [];
  let used = 0;
  for (let at = start; at < bytes.length && lines.length < limit; ) {
    const found = bytes.indexOf(newline, at);
    const end = found < 0 ? bytes.length : found;
    const line = `${first + lines.length}\t${decodeLine(bytes.subarray(at, end))}`;
    used += Buffer.byteLength(escapeLabels(line)) + 1;
    if (used > pageBytes && lines.length > 0) break;
    lines.push(line);
    at = end + 1;
  }
  return lines;
}

function decodeLine(line: Buffer): string {
  if (line.length <= 2 ** 20) return line.toString().replace(/\r$/, "");
  const side = pageBytes / 4;
  return `${line.subarray(0, side)}[... ${line.length - 2 * side} bytes cut; read them with a program ...]${line.subarray(-side)}`;
}
