export interface RetryPolicy {
  retries: number;
  /** A longer `Retry-After` is not waited for: the failure is thrown instead. */
  maxWaitMs: number;
  signal?: AbortSignal;
  /** False for a failure that must not be tried again; otherwise the wait that the server asked for, if any. */
  judge(error: unknown): false | { afterSeconds?: number };
}

/** Calls `attempt` until it succeeds or the policy gives up. */
export async function withRetries<T>(attempt: () => Promise<T>, policy: RetryPolicy): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      policy.signal?.throwIfAborted();
      const verdict = failures < policy.retries && policy.judge(error);
      if (!verdict) throw error;
      const askedMs = (verdict.afterSeconds ?? 0) * 1000;
      if (askedMs > policy.maxWaitMs) throw error;
      // The jitter goes on top, so that callers who were refused together neither return early nor together.
      const backoffMs = Math.min(200 * 2 ** failures, 5000);
      await sleep(Math.max(askedMs, backoffMs) + Math.random() * backoffMs, policy.signal);
    }
  }
}

/** A `Retry-After` header in seconds, from either of its forms. */
export function retryAfterSeconds(headers: Headers | undefined): number | undefined {
  const value = headers?.get("retry-after");
  if (!value) return undefined;
  const seconds = /^\d+(\.\d+)?$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve, reject) => {
    const onAbort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", onAbort);
      resolve();
    }, ms);
    signal?.addEventListener("abort", onAbort, { once: true });
  });
}
