import { basename, dirname } from "node:path";
import type { Layout } from "../supervisor/mounts.js";

/**
 * macOS cannot mount a private view, so a program sees host paths. Both arguments must be real paths, which is what
 * Seatbelt's rules match.
 */
export function layoutOf(directory: string, kit: string): Layout {
  return {
    workspace: `${directory}/workspace`,
    program: directory,
    kit,
    home: `${directory}/home`,
    // Short, because multiprocessing makes sockets here, and the path of one has at most 103 bytes.
    tmp: `${dirname(kit)}/t${basename(directory).slice(-8)}`,
  };
}

/** The only places that a program can write. */
export function writableFolders({ workspace, home, tmp }: Layout): string[] {
  return [workspace, home, tmp];
}

/**
 * The name of a Mach service that does not exist, and that this run alone may look up. The kernel can be asked whether
 * a process may, so the name tells the run's processes from all others, whatever their parent, group or session.
 */
export function markOf(directory: string): string {
  return `fumehood.${basename(directory)}`;
}
