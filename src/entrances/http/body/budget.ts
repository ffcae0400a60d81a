/** Bodies up to this size may use the part of the budget that is kept from larger ones. */
const smallBytes = 64 * 1024;

/**
 * Bounds the request bodies held at once. Bytes count as they arrive, so a client that only promises them holds none.
 */
export class BodyBudget {
  /** A sixteenth is kept back, so that large uploads never shut out small requests. */
  readonly largest: number;
  readonly #total: number;
  #held = 0;

  constructor(totalBytes: number) {
    this.#total = totalBytes;
    this.largest = totalBytes - totalBytes / 16;
  }

  fits(bytes: number, bodySize: number): boolean {
    return this.#held + bytes <= (bodySize <= smallBytes ? this.#total : this.largest);
  }

  take(bytes: number): void {
    this.#held += bytes;
  }

  release(bytes: number): void {
    this.#held -= bytes;
  }
}
