import { count } from "../../../contract/text.js";
import { findToolFolders } from "../../../contract/tool-folders.js";
import { oneLine } from "./compose.js";

/** Takes out the files of `.git`, environments and caches, and gives a line for each such folder. */
export function withoutToolFolders<File extends { name: string }>(
  files: File[],
  { among = files, isWanted = () => false }: { among?: { name: string }[]; isWanted?(folder: string): boolean } = {},
): { kept: File[]; leftOut: string[] } {
  const folderOf = findToolFolders(among);
  const counts = new Map<string, number>();
  const kept = files.filter(({ name }) => {
    const folder = folderOf(name);
    if (folder === undefined || isWanted(folder)) return true;
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
    return false;
  });
  return { kept, leftOut: [...counts].map(([folder, files]) => `${oneLine(folder)}/ (${count(files, "file")})`) };
}
