import { createInterface } from "node:readline/promises";
import { execa } from "execa";
import { findProgram, isRoot } from "./host.js";
import { aptInstall, aptUpdate, installCommand } from "./packages.js";
import type { Context } from "./types.js";

/** Installs system packages: at once as root, and through sudo after a yes. False if they were not installed. */
export async function installPackages(packages: string[], context: Context): Promise<boolean> {
  const { apt, say } = context;
  if (!apt || !(await mayInstall(installCommand(apt, packages, isRoot()), context))) return false;
  const sudo = isRoot() ? [] : ["sudo"];
  say(`Installing ${packages.join(", ")}…`);
  // One broken source fails the refresh, yet the packages may well come from another.
  await run([...sudo, ...aptUpdate]);
  const offered = await offeredByApt(packages);
  const absent = packages.filter((name) => !offered.includes(name));
  if (absent.length > 0) say(`apt does not offer ${absent.join(", ")}.`);
  return offered.length > 0 && run([...sudo, ...aptInstall, "-o", "DPkg::Lock::Timeout=300", ...offered]);
}

async function mayInstall(command: string, { yes }: Context): Promise<boolean> {
  if (isRoot()) return true;
  if (!findProgram("sudo")) return false;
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

/** Those of some packages that apt's lists have. */
export async function offeredByApt(packages: string[]): Promise<string[]> {
  const offered: string[] = [];
  for (const name of packages) {
    const { failed } = await execa("apt-cache", ["show", name], { reject: false, stdio: "ignore" });
    if (!failed) offered.push(name);
  }
  return offered;
}

async function run([program = "", ...args]: string[]): Promise<boolean> {
  const env = { DEBIAN_FRONTEND: "noninteractive" };
  return !(await execa(program, args, { env, reject: false, stdio: ["inherit", 2, 2] })).failed;
}
