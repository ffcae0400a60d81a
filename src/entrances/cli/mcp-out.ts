import { lstatSync, mkdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { oneLine, type Part } from "../tools/results/compose.js";
import type { ToolContext } from "../tools/tool.js";
import { saveFile } from "./files.js";

/**
 * Saves each run's files for `fumehood mcp --out`, and tells the model where. A model chooses the names and nobody is
 * watching, so no file is ever replaced: a second chart.png becomes chart-2.png.
 */
export function saveInto(folder: string): ToolContext["keepArtifacts"] {
  mkdirSync(folder, { recursive: true });
  return ({ artifacts }): Part[] => {
    const lines = artifacts.map(({ name, content, encoding }) => {
      try {
        return saveAsNew(folder, name, Buffer.from(content, encoding));
      } catch (error) {
        return `Not saved: ${(error as Error).message}`;
      }
    });
    const text = lines.map(oneLine).join("\n");
    return lines.length === 0 ? [] : ["Copies for the user, outside the sandbox:", { source: "files", text }];
  };
}

function saveAsNew(folder: string, wanted: string, bytes: Buffer): string {
  const extension = extname(wanted);
  for (let version = 1; ; version++) {
    const name = version === 1 ? wanted : `${wanted.slice(0, wanted.length - extension.length)}-${version}${extension}`;
    const path = join(folder, name);
    const present = lstatSync(path, { throwIfNoEntry: false });
    if (!present) return saveFile(folder, { name, bytes });
    if (present.isFile() && present.size === bytes.length && readFileSync(path).equals(bytes)) return path;
  }
}
