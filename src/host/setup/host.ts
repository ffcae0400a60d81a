import { readdirSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import which from "which";

/** Something that the system's package manager provides. */
export type Need = "bubblewrap" | "setpriv" | "bash" | "font" | "python" | "venv";

/** The programs that sandboxes need and this host lacks. macOS comes with all of its own. */
export function missingPrograms(): Need[] {
  if (process.platform !== "linux") return [];
  const programs: [Need, string][] = [
    ["bubblewrap", "bwrap"],
    ["bash", "bash"],
  ];
  if (isRoot()) programs.push(["setpriv", "setpriv"]);
  return programs.filter(([, program]) => !findProgram(program)).map(([need]) => need);
}

/** The absolute path of a program, given as a path or as a name on PATH. */
export function findProgram(name: string): string | undefined {
  // An empty entry would mean the current folder.
  const folders = [...(process.env.PATH ?? "").split(delimiter).filter(Boolean), "/usr/bin", "/bin"];
  const found = which.sync(name, { path: folders.join(delimiter), nothrow: true });
  return found === null ? undefined : resolve(found);
}

/** The file of a system font with Chinese, Japanese and Korean glyphs. */
export function findCjkFont(): string | undefined {
  const folders = process.platform === "darwin" ? ["/System/Library/Fonts"] : ["/usr/share/fonts"];
  const known = /^(wqy-(micro|zen)hei|NotoSansCJK-Regular|Hiragino Sans GB|Arial Unicode)\.tt[cf]$/;
  return folders.flatMap(filesIn).find((file) => known.test(basename(file)));
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

function filesIn(folder: string): string[] {
  try {
    return readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
  } catch {
    return [];
  }
}
