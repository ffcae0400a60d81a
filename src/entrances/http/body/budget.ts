/** Bodies up to this size may use the part of the budget that is kept from larger ones. */
const smallBytes = 64 * 1024;

/**
 * Bounds what requests and answers hold at once. Bytes count as they arrive, so a client that only promises them holds
 * none. One key may fill it. Another still gets an equal share, on top, while the first's requests end.
 */
export class BodyBudget {
  /** A sixteenth is kept back, so that large uploads never shut out small requests. */
  readonly largest: number;
  readonly #total: number;
  readonly #byCaller = new Map<string, number>();
  #held = 0;

  constructor(totalBytes: number) {
    this.#total = totalBytes;
    this.largest = totalBytes - totalBytes / 16;
  }

  fits(caller: string, bytes: number, bodySize: number): boolean {
    if (this.#held + bytes <= (bodySize <= smallBytes ? this.#total : this.largest)) return true;
    const others = this.#byCaller.size - Number(this.#byCaller.has(caller));
    return others > 0 && (this.#byCaller.get(caller) ?? 0) + bytes <= this.#total / (others + 1);
  }

  /** Negative bytes are given back. */
  take(caller: string, bytes: number): void {
    const own = (this.#byCaller.get(caller) ?? 0) + bytes;
    this.#held += bytes;
    if (own > 0) this.#byCaller.set(caller, own);
    else this.#byCaller.delete(caller);
  }
}
