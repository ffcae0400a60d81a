import { visible } from "../../contract/visible.js";
import type { Report } from "./judge.js";

/** A report for a terminal. */
export function render({ ok, version, host, checks, concurrency }: Report): string {
  const where = [`${host.platform} ${host.kernel}`, `Node ${host.node}`, host.root ? "as root" : "as an ordinary user"];
  if (host.container) where.push("in a container");
  const width = Math.max(...checks.map(({ name }) => name.length));
  const rows = checks.flatMap(({ name, status, detail, fix }) => [
    `${status === "ok" ? "ok  " : status.toUpperCase()}  ${name.padEnd(width)}  ${detail.replace(/\s*\n\s*/g, " ")}`,
    ...(fix === null ? [] : [`${" ".repeat(width + 8)}Fix: ${fix}`]),
  ]);
  const verdict = ok
    ? `This host can run code, ${concurrency} at once. \`fumehood conformance\` tests the containment itself.`
    : "This host is not ready. Mend what failed, and run `fumehood doctor` again.";
  return visible([`fumehood ${version} on ${where.join(", ")}`, "", ...rows, "", verdict, ""].join("\n"));
}
