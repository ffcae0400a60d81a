import { createInterface } from "node:readline/promises";
import { execa } from "execa";
import { findProgram, isRoot } from "./host.js";
import { installCommand, type Manager } from "./managers.js";
import type { Context } from "./types.js";

/** Installs system packages: at once as root, and through sudo after a yes. False if they were not installed. */
export async function installPackages(packages: string[], context: Context): Promise<boolean> {
  const { manager, say } = context;
  if (!manager) return false;
  const sudo = manager.asRoot && !isRoot() ? ["sudo"] : [];
  if (!(await mayInstall(installCommand(manager, packages, isRoot()), sudo.length > 0, context))) return false;
  say(`Installing ${packages.join(", ")}…`);
  // One broken source fails the refresh, yet the packages may well come from another.
  if (manager.refresh) await run([...sudo, ...manager.refresh]);
  const offered = await offeredBy(manager, packages);
  const absent = packages.filter((name) => !offered.includes(name));
  if (absent.length > 0) say(`${manager.program} does not offer ${absent.join(", ")}.`);
  const patience = manager.program === "apt-get" ? ["-o", "DPkg::Lock::Timeout=300"] : [];
  return offered.length > 0 && run([...sudo, ...manager.install, ...patience, ...offered]);
}

async function mayInstall(command: string, needsSudo: boolean, { yes }: Context): Promise<boolean> {
  if (isRoot()) return true;
  if (needsSudo && !findProgram("sudo")) return false;
  if (yes) return true;
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const prompt = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  try {
    const ended = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
    const answer = prompt.question(`Set-up would like to run:\n  ${command}\nGo ahead? [y/N] `);
    return /^y(es)?$/i.test((await Promise.race([answer, ended])).trim());
  } finally {
    prompt.close();
  }
}

/** Those of some packages that the manager's lists have. */
export async function offeredBy({ offers: [program = "", ...args] }: Manager, packages: string[]): Promise<string[]> {
  const offered: string[] = [];
  for (const name of packages) {
    const { failed } = await execa(program, [...args, name], { reject: false, stdio: "ignore" });
    if (!failed) offered.push(name);
  }
  return offered;
}

async function run([program = "", ...args]: string[]): Promise<boolean> {
  const env = { DEBIAN_FRONTEND: "noninteractive" };
  return !(await execa(program, args, { env, reject: false, stdio: ["inherit", 2, 2] })).failed;
}
