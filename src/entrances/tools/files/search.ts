import { basename } from "node:path";
import { z } from "zod";
import { Refusal } from "../../../contract/errors.js";
import type { FileEntry } from "../../../contract/session.js";
import { count } from "../../../contract/text.js";
import { oneLine, type Part } from "../results/compose.js";
import { withoutToolFolders } from "../results/tool-folders.js";
import { defineTool, reply, type ToolContext } from "../tool.js";
import { isBinary, relative, sessionOf } from "./workspace.js";

const mostLines = 200;
const searchBytes = 32 * 1024 * 1024;

const pattern = z.string().min(1).max(1000);
const within = z.string().optional().describe("A folder or file to search. The whole working directory by default.");

export const globFiles = defineTool({
  name: "glob_files",
  title: "Find files",
  needsSession: true,
  schema: z.strictObject({
    pattern: pattern.describe("A glob, such as *.csv or src/**/*.{js,ts}. One with no slash matches in every folder."),
    path: within,
  }),
  describe: () => "List the files in the working directory whose names match a glob, with their sizes. * lists all.",
  async run({ pattern, path }, context) {
    const all = await context.engine.sessions.listFiles(sessionOf(context), context.call);
    const { files, note } = await select(all, { path, glob: pattern, field: "pattern" }, context);
    const elsewhere = context.sources.roots.length > 0 ? ["The user's own files are elsewhere: see list_inputs."] : [];
    if (files.length === 0)
      return reply([`No file matches, of ${count(all.length, "file")} in all.`, ...note, ...elsewhere]);
    const text = files.map(({ name, size }) => `${oneLine(name)} (${count(size, "byte")})`).join("\n");
    return reply([`Found ${count(files.length, "file")}.`, { source: "files", text }, ...note], {
      rest: "Narrow the pattern.",
    });
  },
});

export const grep = defineTool({
  name: "grep",
  title: "Search in files",
  needsSession: true,
  schema: z.strictObject({
    pattern: pattern.describe("A JavaScript regular expression. It is tried on each line."),
    path: within,
    glob: pattern.optional().describe("Search only the files that match this glob, such as *.py."),
    ignore_case: z.boolean().optional().describe("Match in any letter case."),
  }),
  describe: () => `Search the text files in the working directory. Gives up to ${mostLines} lines, as file:line:text.`,
  async run({ pattern, path, glob, ignore_case = false }, context) {
    const { engine, call, matcher } = context;
    let skipped: FileEntry[] = [];
    let note: Part[] = [];
    const pick = async (all: FileEntry[]) => {
      const selected = await select(all, { path, glob, field: "glob" }, context);
      const parted = fitSearch(selected.files);
      [skipped, note] = [parted.skipped, selected.note];
      return parted.searched;
    };
    const files = (await engine.sessions.readFiles(sessionOf(context), pick, call)).filter((f) => !isBinary(f.bytes));
    const found = await matcher.grep({ pattern, ignoreCase: ignore_case, files, most: mostLines + 1 }, call);

    const lines = found.slice(0, mostLines).map(({ name, line, text }) => `${oneLine(name)}:${line}:${text}`);
    const rest = "Narrow the pattern, path or glob.";
    const parts: Part[] = [`Found ${count(lines.length, "line")} in a search of ${count(files.length, "text file")}.`];
    if (lines.length > 0) parts.push({ source: "matches", text: lines.join("\n") });
    if (found.length > mostLines) parts.push(`There are more. ${rest}`);
    if (skipped.length > 0) {
      parts.push("A search reads up to 32 MiB, so these were left out. Search them apart, or with a program:");
      parts.push({ source: "files", text: skipped.map(({ name }) => oneLine(name)).join("\n") });
    }
    return reply([...parts, ...note], { rest });
  },
});

interface Selection {
  path?: string;
  glob?: string;
  field: string;
}

/** The matching files, but for those of `.git`, environments and caches that neither `path` nor `glob` names. */
async function select(
  all: FileEntry[],
  selection: Selection,
  context: ToolContext,
): Promise<{ files: FileEntry[]; note: Part[] }> {
  const place = `${relative(selection.path ?? "")}/`;
  const named = selection.glob?.split("/") ?? [];
  const isWanted = (folder: string) => place.startsWith(`${folder}/`) || named.includes(basename(folder));
  const { kept, leftOut } = withoutToolFolders(await match(all, selection, context), { among: all, isWanted });
  const advice = "These folders were left out. To search one, give it as path:";
  return { files: kept, note: leftOut.length > 0 ? [advice, { source: "files", text: leftOut.join("\n") }] : [] };
}

/** The files under `path` that match `glob`, which is relative to it. */
async function match(
  all: FileEntry[],
  { path = "", glob, field }: Selection,
  { matcher, call }: ToolContext,
): Promise<FileEntry[]> {
  const place = relative(path).replace(/\/$/, "");
  const prefix = place === "" ? "" : `${place}/`;
  const files = all.filter(({ name }) => name === place || name.startsWith(prefix));
  if (place !== "" && files.length === 0) {
    throw new Refusal("not_found", "No file is at or under path. Leave it out to search all.", { field: "path" });
  }
  if (glob === undefined) return files;
  const inner = (name: string) => (name === place ? name : name.slice(prefix.length));
  const job = { glob: relative(glob) || "*", names: files.map(({ name }) => inner(name)) };
  const matching = new Set(await matcher.glob(job, field, call));
  return files.filter(({ name }) => matching.has(inner(name)));
}

function fitSearch(files: FileEntry[]): { searched: FileEntry[]; skipped: FileEntry[] } {
  const searched: FileEntry[] = [];
  const skipped: FileEntry[] = [];
  let room = searchBytes;
  for (const file of files) {
    const fits = file.size <= room;
    (fits ? searched : skipped).push(file);
    if (fits) room -= file.size;
  }
  return { searched, skipped };
}
