import { layoutOf, markOf, writableFolders } from "./layout.js";
import { profile } from "./profile.js";

/** Never looked up on a PATH. */
export const SANDBOX_EXEC = "/usr/bin/sandbox-exec";

export interface SeatbeltConfinement {
  /** Real paths. */
  readOnly: string[];
  /** The symbolic links by which programs reach `readOnly`. */
  links: string[];
  kit: string;
  directory: string;
  inputs: string[];
  command: string[];
}

export interface LaunchPlan {
  file: string;
  args: string[];
}

/** Plans one sandbox-exec. Throws on a path that no rule would match, since a denial that matches nothing is a hole. */
export function planLaunch({ readOnly, links, kit, directory, inputs, command }: SeatbeltConfinement): LaunchPlan {
  const layout = layoutOf(directory, kit);
  const readable = [...readOnly, kit, directory];
  for (const path of [...readable, ...links, ...inputs.map((name) => `${layout.workspace}/${name}`)]) checkPath(path);
  const parameters = [
    `MARK=${markOf(directory)}`,
    `WORKSPACE=${layout.workspace}`,
    ...list("LINK", links),
    ...list("READ", readable),
    ...list("WRITE", writableFolders(layout)),
    ...list("INPUT", inputs),
    ...list("FOLDER", inputs.flatMap(foldersAbove)),
  ];
  const args = ["-p", profile, ...parameters.flatMap((parameter) => ["-D", parameter]), "--", ...command];
  return { file: SANDBOX_EXEC, args };
}

function checkPath(path: string): void {
  const [root, ...parts] = path.split("/");
  if (root !== "" || parts.length === 0 || parts.some((part) => ["", ".", ".."].includes(part) || part.includes("\0")))
    throw new Error(`Seatbelt needs a plain absolute path below the root, and ${JSON.stringify(path)} is not one`);
}

function list(name: string, values: string[]): string[] {
  const distinct = [...new Set(values)];
  return [`${name}_COUNT=${distinct.length}`, ...distinct.map((value, index) => `${name}_${index}=${value}`)];
}

function foldersAbove(name: string): string[] {
  return [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));
}
