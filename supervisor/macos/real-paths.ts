import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";

/** Seatbelt matches real paths, and also checks each link that a lookup passes. A path that is gone is left out. */
export function resolvePaths(paths: string[]): { readOnly: string[]; links: string[] } {
  const present = paths.filter((path) => existsSync(path));
  // Only the native call gives a name the case that it has on disk.
  return { readOnly: present.map((path) => realpathSync.native(path)), links: present.flatMap(linksOnTheWay) };
}

/** The path exists, so its links have no loop. */
function linksOnTheWay(path: string): string[] {
  const links: string[] = [];
  const parts = path.split("/");
  let reached = "/";
  for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
    reached = join(reached, part);
    if (!lstatSync(reached).isSymbolicLink()) continue;
    links.push(reached);
    const target = readlinkSync(reached);
    parts.unshift(...target.split("/"));
    reached = target.startsWith("/") ? "/" : dirname(reached);
  }
  return links;
}
