import { closeSync, constants, openSync, readSync, writeSync } from "node:fs";
import { Socket, type SocketConstructorOpts } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * The sandbox's init makes its pipes itself, and the supervisor opens their other ends through /proc. Node cannot make
 * a real pipe, and on its sockets /dev/stdout would not open.
 */
export function openPipe(pid: number, fd: number, direction: "read" | "write"): number {
  const access = direction === "read" ? constants.O_RDONLY : constants.O_WRONLY;
  return openSync(`/proc/${pid}/fd/${fd}`, access | constants.O_NONBLOCK);
}

/** One buffer serves every pipe, so a flood allocates nothing. */
const shared = Buffer.alloc(64 * 1024);

/** Passes on what arrives, in a buffer that is good only during the call. */
export class PipeReader {
  readonly #fd: number;
  readonly #socket: Socket;
  readonly #onBytes: (bytes: Buffer) => void;

  constructor(fd: number, onBytes: (bytes: Buffer) => void, onEnd?: () => void) {
    this.#fd = fd;
    this.#onBytes = onBytes;
    const onread = { buffer: shared, callback: (size: number) => onBytes(shared.subarray(0, size)) };
    this.#socket = new Socket({ fd, readable: true, writable: false, onread } as SocketConstructorOpts);
    this.#socket.on("error", () => {});
    if (onEnd) this.#socket.once("close", onEnd);
  }

  /** Takes what is still in the pipe. Its writers must be dead. */
  drain(): void {
    if (!this.#socket.destroyed) readAvailable(this.#fd, this.#onBytes);
  }

  close(): void {
    this.#socket.destroy();
  }
}

export function readAvailable(fd: number, onBytes: (bytes: Buffer) => void): void {
  try {
    for (let size = readSync(fd, shared); size > 0; size = readSync(fd, shared)) onBytes(shared.subarray(0, size));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
  }
}

export class PipeWriter {
  #fd: number | undefined;

  constructor(fd: number) {
    this.#fd = fd;
  }

  /** Writes at once what fits, and the rest as the reader makes room. */
  async write(bytes: Buffer): Promise<void> {
    for (let sent = 0; sent < bytes.length && this.#fd !== undefined; ) {
      try {
        sent += writeSync(this.#fd, bytes, sent);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
        await sleep(1);
      }
    }
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}
