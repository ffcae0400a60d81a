import { createHash } from "node:crypto";
import type { Layout } from "../../supervisor/launch-plan.js";
import { Refusal } from "../contract/errors.js";
import type { Limits } from "../contract/limits.js";
import { checkNames, foldersOf } from "../contract/names.js";
import { quote } from "../contract/text.js";
import type { Profile } from "../host/profiles/types.js";
import type { Entry } from "../sessions/types.js";
import { type Program, planProgram } from "./program.js";
import type { ResolvedInput, RunJob } from "./types.js";

/** A writable file that the workspace starts with. */
export interface Seed {
  name: string;
  source: { path: string } | { bytes: Uint8Array };
  size: number;
  sha256: string;
  executable: boolean;
}

/** What a run's workspace holds when the program starts. */
export interface Contents {
  inputs: ResolvedInput[];
  seeds: Seed[];
  /** A session's files that an input hides for this run. */
  hidden: Entry[];
  folders: string[];
  program: Program;
}

const MAX_INPUT_FOLDERS = 2000;
const PAGE = 4096;

export async function planContents(job: RunJob, profile: Profile, limits: Limits, layout: Layout): Promise<Contents> {
  const { request, inputs, workspace } = job;
  const given = new Set(inputs.map(({ name }) => name));
  const root = await workspace?.checkout();
  const entries = [...(workspace?.entries.values() ?? [])];
  const kept = entries.filter((entry) => entry.kind === "file").filter(({ name }) => !given.has(name));
  const files = [...kept.map(({ name }) => name), ...given];
  if (new Set([...given].flatMap(foldersOf)).size > MAX_INPUT_FOLDERS) {
    throw new Refusal("invalid_request", `inputs lie in more than ${MAX_INPUT_FOLDERS} folders. Send an archive.`, {
      field: "inputs",
    });
  }
  if (workspace) checkNames(files, () => "inputs");
  const cwd = request.cwd ? [...foldersOf(request.cwd), request.cwd] : [];
  const folders = [
    ...new Set([
      ...entries.flatMap(({ kind, name }) => (kind === "folder" ? name : [])).sort(),
      ...files.flatMap(foldersOf),
      ...cwd,
    ]),
  ];
  refuseFolderOverFile(folders, new Set(files), cwd);

  const copied = inputs.filter((input) => request.writableInputs && "bytes" in input) as {
    name: string;
    bytes: Uint8Array;
  }[];
  const seeds = [
    ...kept.map((file) => ({
      ...file,
      executable: (file.mode & 0o100) !== 0,
      source: { path: `${root}/${file.name}` },
    })),
    ...copied.map(({ name, bytes }) => seedOf(name, bytes)),
  ];
  const names = new Set([...files, ...folders]);
  const hasInputs = inputs.length > copied.length;
  const program = planProgram(request, profile, layout, {
    has: (name) => names.has(name),
    names: () => names,
    hasInputs,
  });
  if (program.copy?.placed === "by init") seeds.push(seedOf(program.copy.name, program.copy.bytes));
  refuseIfTooLarge(seeds, limits);
  return {
    inputs: inputs.filter((input) => !(request.writableInputs && "bytes" in input)),
    seeds,
    hidden: entries.filter(({ name }) => given.has(name)),
    folders,
    program,
  };
}

function seedOf(name: string, bytes: Uint8Array): Seed {
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  return { name, source: { bytes }, size: bytes.length, sha256, executable: looksExecutable(bytes) };
}

/** A request has no field for a mode, so a script or a binary is known by its first bytes. */
export function looksExecutable(bytes: Uint8Array): boolean {
  const start = Buffer.from(bytes.subarray(0, 4)).toString("latin1");
  return start.startsWith("#!") || start === "\x7fELF";
}

function refuseFolderOverFile(folders: string[], files: Set<string>, cwd: string[]): void {
  const both = folders.find((folder) => files.has(folder));
  if (both === undefined) return;
  const field = cwd.includes(both) ? "cwd" : "inputs";
  throw new Refusal("invalid_request", `${field}: ${quote(both)} would be both a file and a folder.`, { field });
}

function refuseIfTooLarge(seeds: Seed[], limits: Limits): void {
  const megabytes = Math.ceil(seeds.reduce((all, { size }) => all + Math.ceil(size / PAGE) * PAGE, 0) / 2 ** 20);
  if (megabytes <= limits.disk_mb) return;
  const message = `limits.disk_mb is ${limits.disk_mb}, but the workspace's files already take ${megabytes}.`;
  throw new Refusal("invalid_request", message, { field: "limits.disk_mb" });
}
