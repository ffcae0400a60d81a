import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { execa } from "execa";
import { packageRoot } from "../../package.js";
import { inspectPython } from "../profiles/interpreter.js";
import { SetupError } from "../setup/types.js";
import { pipEnv, repointScripts } from "../setup/venv.js";
import type { Layer } from "./layers.js";

type Requested = Layer["requested"];

/** Fills a new layer. `add` and `remove` give what is then asked for. */
export interface Installer {
  /** The form in which a package's name is compared. */
  nameOf(text: string): string;
  create(folder: string, interpreter: string): Promise<void>;
  copy(from: string, folder: string): void;
  add(folder: string, specs: string[], requested: Requested): Promise<Requested>;
  remove(folder: string, names: string[], requested: Requested): Promise<Requested>;
}

const copy = (from: string, folder: string): void =>
  cpSync(from, folder, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });

async function run(file: string, args: string[], cwd?: string): Promise<string> {
  const { failed, stdout, stderr, shortMessage } = await execa(file, args, {
    cwd,
    env: pipEnv,
    stdin: "ignore",
    reject: false,
  });
  if (failed)
    throw new SetupError(
      `Nothing was changed, because the installer failed:\n${stderr.trim().split("\n").slice(-12).join("\n") || shortMessage}`,
    );
  return stdout;
}

const python = (folder: string, ...args: string[]) => run(join(folder, "bin", "python"), ["-I", ...args]);
const pip = (folder: string, ...args: string[]) => python(folder, "-m", "pip", "--disable-pip-version-check", ...args);
const isWheel = (spec: string): boolean => /^[^@\s]+\.whl$/.test(spec);

const forPython: Installer = {
  nameOf(spec) {
    const name = isWheel(spec) ? basename(spec).split("-")[0] : /^[a-z\d][\w.-]*(?=$|[\s[<>=!~@;(])/i.exec(spec)?.[0];
    if (!name)
      throw new SetupError(
        `${JSON.stringify(spec)} is not a package. Give NAME, NAME==1.2, NAME @ URL or a wheel's file.`,
      );
    return name.toLowerCase().replace(/[-_.]+/g, "-");
  },
  async create(folder, interpreter) {
    const { packages } = await inspectPython(interpreter, {});
    await run(interpreter, ["-I", "-m", "venv", ...("pip" in packages ? ["--without-pip"] : []), folder]);
    const listFolders = "import site; print(ascii(site.getsitepackages()))";
    const beneath = await run(interpreter, ["-I", "-c", listFolders]);
    const [version = ""] = readdirSync(join(folder, "lib"));
    writeFileSync(
      join(folder, "lib", version, "site-packages", "_fumehood.pth"),
      `import site; list(map(site.addsitedir, ${beneath}))\n`,
    );
  },
  copy(from, folder) {
    copy(from, folder);
    repointScripts(folder, from, folder);
  },
  async add(folder, specs, requested) {
    const added = Object.fromEntries(specs.map((spec) => [this.nameOf(spec), isWheel(spec) ? resolve(spec) : spec]));
    // The versions that were asked for earlier still hold.
    const held = Object.entries(requested).flatMap(([name, spec]) =>
      name in added || isWheel(spec) || spec.includes("@") ? [] : spec,
    );
    await pip(folder, "install", "--prefer-binary", ...Object.values(added), ...held);
    return { ...requested, ...added };
  },
  async remove(folder, names, requested) {
    const left = Object.fromEntries(Object.entries(requested).filter(([name]) => !names.includes(name)));
    const unneeded = await python(folder, join(packageRoot, "profiles", "python", "unneeded.py"), ...Object.keys(left));
    if (unneeded) await pip(folder, "uninstall", "--yes", ...unneeded.split(" "));
    return left;
  },
};

async function npm(folder: string, task: string, specs: string[]): Promise<Requested> {
  await run("npm", [task, "--prefix", folder, "--save", "--install-links", "--no-audit", "--no-fund", "--", ...specs]);
  const { dependencies = {} } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const absolute = (range: string) => (range.startsWith("file:") ? `file:${resolve(folder, range.slice(5))}` : range);
  return Object.fromEntries(
    Object.entries<string>(dependencies).map(([name, range]) => [name, `${name}@${absolute(range)}`]),
  );
}

const forNode: Installer = {
  nameOf: (name) => name,
  create: async (folder) => writeFileSync(join(folder, "package.json"), '{"private": true}\n'),
  copy,
  add: (folder, specs) =>
    npm(
      folder,
      "install",
      specs.map((spec) => spec.replace("==", "@")),
    ),
  remove: (folder, names) => npm(folder, "uninstall", names),
};

export const installers: Record<string, Installer | undefined> = { python: forPython, node: forNode };
