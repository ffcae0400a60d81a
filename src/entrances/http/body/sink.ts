/**
 * Gathers chunks in one buffer. Unlike a list of them, it costs nothing for each chunk, and is not held twice at the end.
 */
export class ByteSink {
  readonly #most: number;
  #buffer: Buffer = Buffer.alloc(0);
  #size = 0;

  constructor(mostBytes: number) {
    this.#most = mostBytes;
  }

  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.#size);
  }

  add(chunk: Buffer): void {
    const size = this.#size + chunk.length;
    if (this.#size === 0) {
      this.#buffer = chunk;
    } else {
      if (size > this.#buffer.length) this.#grow(size);
      chunk.copy(this.#buffer, this.#size);
    }
    this.#size = size;
  }

  /** Large steps mean few copies, and pages that are never written take no memory. */
  #grow(size: number): void {
    const larger = Buffer.alloc(Math.max(size, Math.min(size * 8, this.#most)));
    this.bytes.copy(larger);
    this.#buffer = larger;
  }
}
