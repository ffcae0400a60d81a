import { basename, dirname } from "node:path";
import type { Layout } from "../supervisor/launch-plan.js";

/**
 * macOS cannot mount a private view, so a program sees host paths. Both arguments must be real paths, which is what
 * Seatbelt's rules match.
 *
 * @example
 * layoutOf("/state/runs/run_1", "/state/instances/a/kit").workspace; // "/state/runs/run_1/workspace"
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

/**
 * The only places that a program can write.
 *
 * @example
 * const [workspace, home, tmp] = writableFolders(layoutOf(directory, kit));
 */
export function writableFolders({ workspace, home, tmp }: Layout): string[] {
  return [workspace, home, tmp];
}

/**
 * The name of a Mach service that does not exist, and that this run alone may look up. The kernel can be asked whether
 * a process may, so the name tells the run's processes from all others, whatever their parent, group or session.
 *
 * @example
 * markOf("/state/runs/run_1"); // "fumehood.run_1"
 */
export function markOf(directory: string): string {
  return `fumehood.${basename(directory)}`;
}
