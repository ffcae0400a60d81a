// Installs the Node packages and compiles the source, each only when it is out of date.
// It runs in a fresh clone, so it uses nothing but Node itself.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inTurn } from "../src/host/setup/lock.js";

const root = fileURLToPath(new URL("..", import.meta.url));
const stampFile = join(root, "dist", ".stamp");
const projects = ["tsconfig.json", "console/tsconfig.json"].filter((file) => existsSync(join(root, file)));
const sourceFolders = [...readJson("tsconfig.json").include, "console"].filter((name) => existsSync(join(root, name)));

try {
  if (!hasPackages() || !isCompiled()) {
    await inTurn(join(root, ".cache", "build.lock"), console.error, async () => {
      if (!hasPackages()) install();
      if (!isCompiled()) compile();
    });
  }
} catch (error) {
  console.error(`fumehood: ${/** @type {Error} */ (error).message}`);
  process.exit(1);
}

/** npm writes its record of node_modules last, so an interrupted install has none. */
function hasPackages() {
  if (!existsSync(join(root, "node_modules", ".package-lock.json"))) return false;
  const installed = readJson("node_modules/.package-lock.json").packages;
  return Object.entries(readJson("package-lock.json").packages).every(
    ([path, { version, optional }]) =>
      path === "" || optional || (installed[path]?.version === version && existsSync(join(root, path))),
  );
}

function install() {
  console.error("Installing the Node packages…");
  // `ci` empties node_modules first: right after an interrupted install, and wasteful after a small change.
  const verb = existsSync(join(root, "node_modules", ".package-lock.json")) ? ["install", "--no-save"] : ["ci"];
  // As `prepare`, this inherits the options of an outer `npm install --global` or `npm pack --dry-run`.
  const here = ["--prefix", root, "--global=false", "--location=project", "--dry-run=false"];
  run("npm", [...verb, ...here, "--include=dev", "--include=optional", "--ignore-scripts", "--no-audit", "--no-fund"]);
}

function isCompiled() {
  return existsSync(stampFile) && readFileSync(stampFile, "utf8") === fingerprint();
}

function compile() {
  console.error("Compiling…");
  const before = fingerprint();
  rmSync(stampFile, { force: true });
  // Types are checked by `npm run typecheck`.
  const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
  for (const project of projects) run(process.execPath, [tsc, "-p", project, "--noCheck"]);
  for (const output of filesIn("dist").filter((file) => /\.(js|d\.ts)$/.test(file))) {
    const source = join(root, output.replace(/^dist\/|\.(js|d\.ts)$/g, ""));
    if (!existsSync(`${source}.ts`) && !existsSync(`${source}.js`)) rmSync(join(root, output));
  }
  writeFileSync(stampFile, before);
}

function fingerprint() {
  const sources = sourceFolders.flatMap(filesIn).filter((file) => /\.(ts|js|json)$/.test(file));
  const hash = createHash("sha256");
  for (const file of ["package-lock.json", ...projects, ...sources.sort()]) {
    const stats = statSync(join(root, file), { throwIfNoEntry: false });
    hash.update(`${file} ${stats?.size} ${stats?.mtimeMs}\n`);
  }
  return hash.digest("hex");
}

/** @param {string} folder */
function filesIn(folder) {
  return readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
}

/** @param {string} file */
function readJson(file) {
  return JSON.parse(readFileSync(join(root, file), "utf8"));
}

/**
 * Its output goes to stderr, because stdout belongs to the command that comes after the build.
 *
 * @param {string} command
 * @param {string[]} args
 */
function run(command, args) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw new Error(`\`${command} ${args.join(" ")}\` failed. ${error?.message ?? "See above."}`);
}
