import {
  chmodSync,
  constants,
  createWriteStream,
  linkSync,
  mkdirSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { copyFile, writeFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { removeTree } from "../../supervisor/clean-up.js";
import { Refusal } from "../contract/errors.js";
import { foldersOf } from "../contract/names.js";
import { type Contents, looksExecutable, type Seed } from "./contents.js";
import type { ResolvedInput, RunJob } from "./types.js";

/** Up to here a direct call is cheaper than a trip to the thread pool. */
const SMALL_BYTES = 128 * 1024;
const FEW_ENTRIES = 16;

/** A run's directory: the program's file, `stdin`, `inputs/` and `seeds/`. No program can write to it. */
export class RunDirectory {
  readonly path: string;
  readonly #files: string[] = [];
  readonly #folders: string[] = [];
  #small = true;

  constructor(path: string) {
    this.path = path;
  }

  async stage({ request }: RunJob, { inputs, seeds, program }: Contents): Promise<void> {
    try {
      const folders = new Set(inputs.flatMap(({ name }) => foldersOf(`inputs/${name}`)));
      for (const folder of new Set(["", ...folders, ...(seeds.length > 0 ? ["seeds"] : [])]))
        await this.#makeFolder(folder);
      if (program.source) await this.#write(program.source.name, program.source);
      if (request.stdin) await this.#write("stdin", { bytes: request.stdin });
      for (const input of inputs) await this.#write(`inputs/${input.name}`, input);
      for (const [index, { source }] of seeds.entries()) await this.#write(`seeds/${index}`, source);
    } catch (error) {
      throw explain(error as NodeJS.ErrnoException);
    }
  }

  async remove(): Promise<void> {
    try {
      if (this.#small && this.#files.length + this.#folders.length <= FEW_ENTRIES) {
        for (const file of this.#files) unlinkSync(file);
        for (const folder of this.#folders.toReversed()) rmdirSync(folder);
        return;
      }
    } catch {
      // Staging failed halfway, or the backend keeps its writable folders here.
    }
    await removeTree(this.path);
  }

  async #makeFolder(name: string): Promise<void> {
    if (this.#folders.length % 256 === 255) await yieldTurn();
    const path = `${this.path}/${name}`;
    mkdirSync(path);
    this.#folders.push(path);
    chmodSync(path, 0o755);
  }

  /** Modes are set apart, since the umask must not hide a file from a sandbox that runs as another user. */
  async #write(name: string, source: Seed["source"] | ResolvedInput): Promise<void> {
    const path = `${this.path}/${name}`;
    this.#files.push(path);
    if (this.#files.length % 256 === 0) await yieldTurn();
    if ("bytes" in source && source.bytes.length <= SMALL_BYTES) writeFileSync(path, source.bytes, { flag: "wx" });
    else if (!("path" in source && tryToLink(source.path, path))) {
      this.#small = false;
      if ("bytes" in source) await writeFile(path, source.bytes, { flag: "wx" });
      else if ("path" in source) await copyFile(source.path, path, constants.COPYFILE_FICLONE);
      else
        await pipeline(
          source.handle.createReadStream({ start: 0, autoClose: false }),
          createWriteStream(path, { flags: "wx" }),
        );
    }
    chmodSync(path, "bytes" in source && looksExecutable(source.bytes) ? 0o555 : 0o444);
  }
}

/** A session's stored files never change, so a link serves as a copy. */
function tryToLink(source: string, path: string): boolean {
  try {
    linkSync(source, path);
    return true;
  } catch {
    return false;
  }
}

function explain(error: NodeJS.ErrnoException): Refusal {
  if (error.code === "EEXIST") {
    const message = "Two input names differ only in case or accents, which this host's file system cannot tell apart.";
    return new Refusal("invalid_request", message, { field: "inputs" });
  }
  const cause = ["ENOSPC", "EDQUOT"].includes(error.code ?? "") ? "is full" : `cannot be written (${error.code})`;
  return new Refusal("unavailable", `The disk of the service's state directory ${cause}, so nothing was run.`);
}
