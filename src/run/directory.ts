import { chmodSync, createWriteStream, mkdirSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { type FileHandle, writeFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { removeTree } from "../../supervisor/clean-up.js";
import { Refusal } from "../contract/errors.js";
import { foldersOf } from "../contract/names.js";

export type Source = { bytes: Uint8Array } | { handle: FileHandle };

/** Up to here a direct call is cheaper than a trip to the thread pool. */
const SMALL_BYTES = 128 * 1024;
const FEW_ENTRIES = 16;

/** A sandbox's directory on the host: the program's file, `inputs/` and `copies/`. No program can write to it. */
export class SandboxDirectory {
  readonly path: string;
  readonly #files: string[] = [];
  readonly #folders = new Set<string>();
  #small = true;

  constructor(path: string) {
    this.path = path;
  }

  /** Makes the directory if this is the first call. */
  async add(files: ({ name: string } & Source)[]): Promise<void> {
    try {
      for (const folder of ["", ...files.flatMap(({ name }) => foldersOf(name))]) await this.#makeFolder(folder);
      for (const file of files) await this.#write(file.name, file);
    } catch (error) {
      throw explain(error as NodeJS.ErrnoException);
    }
  }

  async remove(): Promise<void> {
    try {
      if (this.#small && this.#files.length + this.#folders.size <= FEW_ENTRIES) {
        for (const file of this.#files) unlinkSync(file);
        for (const folder of [...this.#folders].reverse()) rmdirSync(folder);
        return;
      }
    } catch {
      // Staging failed halfway, or the backend keeps its writable folders here.
    }
    await removeTree(this.path);
  }

  async #makeFolder(name: string): Promise<void> {
    const path = `${this.path}/${name}`;
    if (this.#folders.has(path)) return;
    if (this.#folders.size % 256 === 255) await yieldTurn();
    mkdirSync(path);
    this.#folders.add(path);
    chmodSync(path, 0o755);
  }

  /** Modes are set apart, since the umask must not hide a file from a sandbox that runs as another user. */
  async #write(name: string, source: Source): Promise<void> {
    const path = `${this.path}/${name}`;
    this.#files.push(path);
    if (this.#files.length % 256 === 0) await yieldTurn();
    if ("bytes" in source && source.bytes.length <= SMALL_BYTES) writeFileSync(path, source.bytes, { flag: "wx" });
    else {
      this.#small = false;
      if ("bytes" in source) await writeFile(path, source.bytes, { flag: "wx" });
      else
        await pipeline(
          source.handle.createReadStream({ start: 0, autoClose: false }),
          createWriteStream(path, { flags: "wx" }),
        );
    }
    chmodSync(path, "bytes" in source && looksExecutable(source.bytes) ? 0o555 : 0o444);
  }
}

/** A request has no field for a mode, so a script or a binary is known by its first bytes. */
export function looksExecutable(bytes: Uint8Array): boolean {
  const start = Buffer.from(bytes.subarray(0, 4)).toString("latin1");
  return start.startsWith("#!") || start === "\x7fELF";
}

function explain(error: NodeJS.ErrnoException): Refusal {
  if (error.code === "EEXIST") {
    const message = "Two input names differ only in case or accents, which this host's file system cannot tell apart.";
    return new Refusal("invalid_request", message, { field: "inputs" });
  }
  const cause = ["ENOSPC", "EDQUOT"].includes(error.code ?? "") ? "is full" : `cannot be written (${error.code})`;
  return new Refusal("unavailable", `The disk of the service's state directory ${cause}, so nothing was run.`);
}
