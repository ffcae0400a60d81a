// Installs the Node packages and compiles the source, each only when it is out of date.
// It runs in a fresh clone, so it uses nothing but Node itself.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
/** npm writes this last, so an interrupted install has none. */
const installRecord = "node_modules/.package-lock.json";
const stamp = join(root, "dist", ".stamp");
const claims = join(root, ".cache", "build.lock");
const claim = join(claims, String(process.pid));

if (!hasPackages() || !isCompiled()) {
  await waitForOtherBuilds();
  if (!hasPackages()) install();
  if (!isCompiled()) compile();
  rmSync(claim);
}

function hasPackages() {
  if (!existsSync(join(root, installRecord))) return false;
  const installed = readJson(installRecord).packages;
  return Object.entries(readJson("package-lock.json").packages).every(
    ([path, { version, optional }]) => path === "" || optional || installed[path]?.version === version,
  );
}

function install() {
  console.error("Installing the Node packages…");
  // `ci` empties node_modules first: right after an interrupted install, and wasteful after a small change.
  const verb = existsSync(join(root, installRecord)) ? ["install", "--no-save"] : ["ci"];
  // As `prepare`, this inherits the options of an outer `npm install --global` or `npm pack --dry-run`.
  const here = ["--prefix", root, "--global=false", "--location=project", "--dry-run=false"];
  run("npm", [...verb, ...here, "--include=dev", "--include=optional", "--ignore-scripts", "--no-audit", "--no-fund"]);
}

function isCompiled() {
  return existsSync(stamp) && readFileSync(stamp, "utf8") === listSources();
}

function compile() {
  console.error("Compiling…");
  const sources = listSources();
  rmSync(join(root, "dist"), { recursive: true, force: true });
  // Types are checked by `npm run typecheck`.
  for (const project of [".", "console"])
    run(process.execPath, ["node_modules/typescript/bin/tsc", "-p", project, "--noCheck"]);
  writeFileSync(stamp, sources);
}

function listSources() {
  const folders = [...readJson("tsconfig.json").include, "console"].filter((name) => existsSync(join(root, name)));
  const files = folders.flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).map((name) => join(folder, name)),
  );
  const sources = [
    "package-lock.json",
    "tsconfig.json",
    ...files.filter((file) => /\.(ts|js|json)$/.test(file)).sort(),
  ];
  return sources.map((file) => `${file} ${statSync(join(root, file)).mtimeMs}\n`).join("");
}

/** The service's own locks need a package, so a claim here is a file named for its process. */
async function waitForOtherBuilds() {
  mkdirSync(claims, { recursive: true });
  for (let tries = 1; ; tries++) {
    // Claim first and look second: of two that arrive together, at least one sees the other.
    writeFileSync(claim, "");
    if (!readdirSync(claims).some(isRival)) return;
    rmSync(claim);
    if (tries === 5) console.error(`Waiting for another build (${claims} names its process).`);
    await sleep(50 + Math.random() * 200);
  }
}

/** @param {string} pid */
function isRival(pid) {
  try {
    // No build takes an hour, so an older claim is void, whoever has its pid now.
    const isRecent = Date.now() - statSync(join(claims, pid)).mtimeMs < 3_600_000;
    return Number(pid) !== process.pid && isRecent && process.kill(Number(pid), 0);
  } catch {
    return false;
  }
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
  if (status === 0) return;
  console.error(`fumehood: \`${command} ${args.join(" ")}\` failed. ${error?.message ?? "See above."}`);
  process.exit(1);
}
