import { createHash, randomUUID } from "node:crypto";
import { constants, existsSync } from "node:fs";
import { open, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";

type Chunks = Iterable<Uint8Array> | AsyncIterable<Uint8Array>;

const chunkBytes = 2 ** 20;

export function blobFolder(dir: string): string {
  return join(dir, "blobs");
}

export function blobPath(dir: string, sha256: string): string {
  return join(blobFolder(dir), sha256);
}

/** Stores content under its SHA-256, which it returns. A blob gets its name only once it is whole and on the disk. */
export async function storeBlob(dir: string, chunks: Chunks): Promise<string> {
  const draft = join(blobFolder(dir), `${randomUUID()}.new`);
  const handle = await open(draft, "ax", 0o600);
  try {
    const hash = createHash("sha256");
    for await (const chunk of chunks) {
      hash.update(chunk);
      await handle.appendFile(chunk);
    }
    const sha256 = hash.digest("hex");
    if (existsSync(blobPath(dir, sha256))) {
      await rm(draft);
    } else {
      await handle.sync();
      await rename(draft, blobPath(dir, sha256));
    }
    return sha256;
  } finally {
    await handle.close();
  }
}

/** In pieces, so that hashing a large upload does not hold up other requests. */
export function* chunksOfBytes(bytes: Uint8Array): Generator<Uint8Array> {
  for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
}

/** A file that a program made: no link is followed, and no more is read than the quota was checked for. */
export async function* chunksOfFile({ path, size }: { path: string; size: number }): AsyncGenerator<Uint8Array> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stat = await handle.stat();
    if (!stat.isFile() || stat.size !== size) throw new Error("a file changed after the run had ended");
    const buffer = Buffer.allocUnsafe(Math.min(size, chunkBytes));
    for (let left = size; left > 0; ) {
      const { bytesRead } = await handle.read(buffer, 0, Math.min(left, buffer.length));
      if (bytesRead === 0) throw new Error("a file changed after the run had ended");
      left -= bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await handle.close();
  }
}

/** Deletes forgotten versions, and whatever a failed commit left. Only the holder of the turn may. */
export async function deleteBlobsExcept(dir: string, needed: ReadonlySet<string>): Promise<void> {
  for (const name of await readdir(blobFolder(dir))) {
    if (!needed.has(name)) await rm(join(blobFolder(dir), name), { force: true });
  }
}
