import { z } from "zod";
import { cString } from "../../contract/inputs.js";
import { count } from "../../contract/text.js";
import { oneLine, type Part } from "./results/compose.js";
import { defineTool, reply } from "./tool.js";

export const listInputs = defineTool({
  name: "list_inputs",
  title: "List the user's files",
  schema: z.strictObject({
    path: cString.min(1).optional().describe("A folder to list. All of the user's folders by default."),
    pattern: z
      .string()
      .min(1)
      .max(1000)
      .optional()
      .describe("List only the files that match this glob, such as *.csv."),
  }),
  describe: ({ sources }) =>
    `List the user's files under ${sources.roots.join(" and ")}, with their sizes. ` +
    "They are not in the working directory until a program gets one, or a whole folder, as an input by its path.",
  async run({ path, pattern }, { engine, session, sources, call, matcher }) {
    const parts: Part[] = [];
    for (const folder of path === undefined && sources.roots.length > 0 ? sources.roots : [path ?? "."]) {
      const { files, leftOut, isComplete } = await engine.tools.listInputs(folder, session, call);
      const names = files.map(({ name }) => name);
      const matching = new Set(pattern ? await matcher.glob({ glob: pattern, names }, "pattern", call) : names);
      const start = `${folder.replace(/\/+$/, "")}/`;
      const lines = [
        ...files
          .filter(({ name }) => matching.has(name))
          .map(({ name, size }) => `${oneLine(start + name)} (${count(size, "byte")})`),
        ...leftOut.map((name) => `${oneLine(start + name)} (left out; give it as path to list it)`),
      ];
      parts.push(
        `Found ${count(matching.size, "file")}.${isComplete ? "" : " There are more: list a folder further down."}`,
      );
      if (lines.length > 0) parts.push({ source: "files", text: lines.join("\n") });
    }
    return reply(parts, { rest: "Give a path or a pattern." });
  },
});
