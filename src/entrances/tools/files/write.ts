import { z } from "zod";
import { count } from "../../../contract/text.js";
import { defineTool, type MadeFile, reply } from "../tool.js";
import { replaceText } from "./replace.js";
import { asBuffer, fileName, pathArgument, sessionOf } from "./workspace.js";

export const writeFile = defineTool({
  name: "write_file",
  title: "Write a file",
  needsSession: true,
  effect: "write",
  schema: z.strictObject({ path: pathArgument, content: z.string().describe("The file's whole text.") }),
  describe: () => "Create a text file in the working directory, or replace one. Missing folders are made.",
  async run({ path, content }, context) {
    const { engine, call } = context;
    const [name, bytes] = [fileName(path), Buffer.from(content)];
    await engine.sessions.writeFile(sessionOf(context), name, bytes, call);
    return reply([
      `Wrote ${count(bytes.length, "byte")}.`,
      ...(context.keepFiles?.([{ name, size: bytes.length, bytes }]) ?? []),
    ]);
  },
});

export const editFile = defineTool({
  name: "edit_file",
  title: "Edit a file",
  needsSession: true,
  effect: "write",
  schema: z.strictObject({
    path: pathArgument,
    old_string: z.string().min(1).describe("The exact text to replace."),
    new_string: z.string().describe("The text to put in its place."),
    replace_all: z.boolean().optional().describe("Replace every occurrence."),
  }),
  describe: () =>
    "Replace exact text in a file in the working directory. The text must occur once, unless replace_all is set.",
  async run({ path, ...edit }, context) {
    const file: MadeFile = { name: fileName(path), size: 0, bytes: Buffer.alloc(0) };
    let replaced = 0;
    const change = (present: Uint8Array) => {
      const outcome = replaceText(present, edit);
      [replaced, file.size, file.bytes] = [outcome.replaced, outcome.bytes.length, asBuffer(outcome.bytes)];
      return outcome.bytes;
    };
    await context.engine.sessions.writeFile(sessionOf(context), file.name, change, context.call);
    return reply([`Replaced ${count(replaced, "occurrence")}.`, ...(context.keepFiles?.([file]) ?? [])]);
  },
});
