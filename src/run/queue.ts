import { Refusal } from "../contract/errors.js";

interface Waiter {
  memoryMb: number;
  admit(): void;
}

/** First come, first served, by slots and by memory. A large run at the front holds the others back, so it cannot starve. */
export class Queue {
  running = 0;
  readonly #capacity: { slots: number; memoryMb: number; waiting: number };
  readonly #waiters = new Set<Waiter>();
  #memoryMb = 0;

  constructor(capacity: { slots: number; memoryMb: number; waiting: number }) {
    this.#capacity = capacity;
  }

  get queued(): number {
    return this.#waiters.size;
  }

  /** Gives the function that frees the slot, or null if the signal was aborted first. */
  async enter(memoryMb: number, signal?: AbortSignal): Promise<(() => void) | null> {
    if (signal?.aborted) return null;
    if (this.#hasSlot(memoryMb)) return this.#occupy(memoryMb);
    this.refuseIfFull(memoryMb);
    return new Promise((resolve) => {
      const leave = (): void => {
        this.#waiters.delete(waiter);
        resolve(null);
        this.#admitNext();
      };
      const admit = (): void => {
        signal?.removeEventListener("abort", leave);
        resolve(this.#occupy(memoryMb));
      };
      const waiter = { memoryMb, admit };
      this.#waiters.add(waiter);
      signal?.addEventListener("abort", leave, { once: true });
    });
  }

  refuseIfFull(memoryMb: number): void {
    if (this.#waiters.size < this.#capacity.waiting || this.#hasSlot(memoryMb)) return;
    const message = `This host is busy: ${this.running} running and ${this.queued} waiting. Try again shortly.`;
    throw new Refusal("busy", message, { retryAfterSeconds: 1 });
  }

  #hasSlot(memoryMb: number): boolean {
    return this.#waiters.size === 0 && this.#fits(memoryMb);
  }

  /** A run larger than the whole budget is within its ceiling, so it runs, alone. */
  #fits(memoryMb: number): boolean {
    if (this.running === 0) return true;
    return this.running < this.#capacity.slots && this.#memoryMb + memoryMb <= this.#capacity.memoryMb;
  }

  #occupy(memoryMb: number): () => void {
    this.running += 1;
    this.#memoryMb += memoryMb;
    return () => {
      this.running -= 1;
      this.#memoryMb -= memoryMb;
      this.#admitNext();
    };
  }

  #admitNext(): void {
    for (const waiter of this.#waiters) {
      if (!this.#fits(waiter.memoryMb)) return;
      this.#waiters.delete(waiter);
      waiter.admit();
    }
  }
}
