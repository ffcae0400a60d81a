import type { Status } from "../src/contract/result.js";

export interface Kind {
  name: string;
  request: object;
  status: Status;
  stdout?: string;
  /** What `variables.after` must be, in a live session. */
  after?: string;
}

/** Bounded programs, each with the one right answer. `share` is from 0 to 1, and `n` makes the answer the run's own. */
export function pickKind(share: number, n: number): Kind {
  const stdout = `${n}\n`;
  const inputs = [{ name: "in/n", content: stdout }];
  const kinds: [number, Kind][] = [
    [40, { name: "print", request: { code: `print(${n})` }, status: "ok", stdout }],
    [
      14,
      {
        name: "files",
        request: { code: 'open("out", "w").write("x"); print(open("in/n").read(), end="")', inputs },
        status: "ok",
        stdout,
      },
    ],
    [12, { name: "daemon", request: { language: "bash", code: `setsid sleep 20 & echo ${n}` }, status: "ok", stdout }],
    [8, { name: "exception", request: { code: `print(${n}); 1 / 0` }, status: "error", stdout }],
    [4, { name: "signal", request: { language: "bash", code: "kill -9 $$" }, status: "error" }],
    [
      4,
      {
        name: "timeout",
        request: { code: "import time; time.sleep(20)", limits: { timeout_ms: 30 } },
        status: "timeout",
      },
    ],
    [4, { name: "cold", request: { code: `print(${n})`, env: { PYTHONHASHSEED: "1" } }, status: "ok", stdout }],
    [
      3,
      { name: "cold with inputs", request: { code: `print(${n})`, env: { TZ: "UTC" }, inputs }, status: "ok", stdout },
    ],
    [3, { name: "node", request: { language: "node", code: `console.log(${n})` }, status: "ok", stdout }],
    [2, { name: "cpu", request: { code: "while True: pass", limits: { cpu_ms: 20 } }, status: "cpu_limit" }],
    [
      2,
      {
        name: "memory",
        request: { code: 'import time; x = b"x" * (48 << 20); time.sleep(20)', limits: { memory_mb: 16 } },
        status: "memory_limit",
      },
    ],
    [
      2,
      {
        name: "disk",
        request: { code: 'open("x", "wb").write(bytes(2 << 20))', limits: { disk_mb: 1, artifact_bytes: 0 } },
        status: "disk_limit",
      },
    ],
    [2, { name: "flood", request: { code: 'print("x" * 2_000_000)' }, status: "ok" }],
  ];
  let left = 100 * share;
  for (const [weight, kind] of kinds) {
    left -= weight;
    if (left < 0) return kind;
  }
  return pickKind(0, n);
}

/** A small seeded generator of numbers from 0 to 1. */
export function createRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}
