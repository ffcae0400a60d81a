import { findProgram, type Need } from "./host.js";
import type { StackPackage } from "./stack.js";

/** A system package manager, and its names for what set-up installs. */
export interface Manager {
  program: string;
  /** Fetches the package lists, which a new machine may not have. */
  refresh?: string[];
  install: string[];
  /** Given a package's name, succeeds if it can be installed. */
  offers: string[];
  asRoot: boolean;
  names: Partial<Record<Need, string[]>>;
  /** Null where the system has no Python stack to fall back on. */
  pythonPackage: ((name: StackPackage) => string) | null;
}

const linux = { bubblewrap: ["bubblewrap"], setpriv: ["util-linux"], bash: ["bash"], python: ["python3"] };
const debianNames: Partial<Record<StackPackage, string>> = { "scikit-learn": "sklearn", pillow: "pil" };
const suseNames: Partial<Record<StackPackage, string>> = { pillow: "Pillow", jinja2: "Jinja2" };

export const managers: Manager[] = [
  {
    program: "apt-get",
    refresh: ["apt-get", "update", "-qq"],
    install: ["apt-get", "install", "-y", "--no-install-recommends"],
    offers: ["apt-cache", "show"],
    asRoot: true,
    names: { ...linux, font: ["fonts-wqy-microhei"], python: ["python3", "python3-venv"], venv: ["python3-venv"] },
    pythonPackage: (name) => `python3-${debianNames[name] ?? name}`,
  },
  {
    program: "dnf",
    install: ["dnf", "install", "-y"],
    offers: ["dnf", "info"],
    asRoot: true,
    names: { ...linux, font: ["wqy-microhei-fonts"], python: ["python3.12"], venv: ["python3-pip"] },
    pythonPackage: (name) => `python3-${name}`,
  },
  {
    program: "pacman",
    install: ["pacman", "-S", "--needed", "--noconfirm"],
    offers: ["pacman", "-Si"],
    asRoot: true,
    names: { ...linux, font: ["wqy-microhei"], python: ["python"], venv: ["python-pip"] },
    pythonPackage: (name) => `python-${name === "jinja2" ? "jinja" : name}`,
  },
  {
    program: "apk",
    refresh: ["apk", "update"],
    install: ["apk", "add"],
    offers: ["apk", "info"],
    asRoot: true,
    names: { ...linux, setpriv: ["setpriv"], font: ["font-wqy-zenhei"], venv: ["py3-pip"] },
    pythonPackage: (name) => `py3-${name}`,
  },
  {
    program: "zypper",
    install: ["zypper", "--non-interactive", "install", "--no-recommends"],
    offers: ["zypper", "--non-interactive", "search", "--provides", "--match-exact"],
    asRoot: true,
    names: { ...linux, font: ["wqy-microhei-fonts"], python: ["python311"], venv: ["python3-pip"] },
    pythonPackage: (name) => `python3-${suseNames[name] ?? name}`,
  },
  {
    program: "brew",
    install: ["brew", "install"],
    offers: ["brew", "info"],
    asRoot: false,
    names: { python: ["python@3.13"] },
    pythonPackage: null,
  },
];

/** This host's package manager. */
export function findManager(): Manager | undefined {
  return managers.find(({ program }) => findProgram(program));
}

/** A manager's packages for some needs. */
export function packagesFor(manager: Manager | undefined, needs: Need[]): string[] {
  const plain = { font: "a CJK font (WenQuanYi Micro Hei)", python: "Python 3.10 or later", venv: "Python's venv" };
  return needs.flatMap((need) => manager?.names[need] ?? (plain as Partial<Record<Need, string>>)[need] ?? need);
}

/** What a person would type to install some packages. */
export function installCommand(manager: Manager | undefined, packages: string[], root: boolean): string {
  if (!manager) return `# with this system's package manager, install ${packages.join(", ")}`;
  return [manager.refresh, [...manager.install, ...packages]]
    .flatMap((words) => (words ? `${manager.asRoot && !root ? "sudo " : ""}${words.join(" ")}` : []))
    .join(" && ");
}
