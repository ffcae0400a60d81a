/**
 * A token bucket that holds a minute's worth. Each call takes one and gives 0, or gives the seconds until there is one.
 */
export function createRateLimit(perMinute: number, now: () => number = () => performance.now()): () => number {
  let tokens = perMinute;
  let last = now();
  return () => {
    const time = now();
    tokens = Math.min(perMinute, tokens + ((time - last) * perMinute) / 60_000);
    last = time;
    if (tokens < 1) return Math.ceil(((1 - tokens) * 60) / perMinute);
    tokens -= 1;
    return 0;
  };
}
