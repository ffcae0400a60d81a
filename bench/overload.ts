import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "../conformance/service.js";
import { checkTarget, fixed, mebibytes, median, printTable, quantile } from "./figures.js";
import { send } from "./http.js";

/** Each answer is different, so one that went to the wrong caller shows. It takes about 20 ms of CPU. */
const requestFor = (n: number): string => JSON.stringify({ code: `print(${n} + sum(range(1_000_000)) * 0)` });

/** Finds what the service can sustain, then offers ten times that for 60 s, whether or not answers have come. */
export async function measureOverload(service: Service, scale: number): Promise<void> {
  const url = `${service.url}/execute`;
  // This waits for the templates, whose start would lower the capacity found.
  await service.execute({ code: "import pandas" });
  const capacity = await findCapacity(url);
  const seen = { served: 0, wrong: 0, refusals: [] as number[], health: [] as number[], memory: [] as number[] };
  const open = new Set<Promise<void>>();
  const offer = (n: number): void => {
    const call = send(url, requestFor(n))
      .then(({ status, text, ms }) => {
        if (status === 429) seen.refusals.push(ms);
        else if (status === 200 && JSON.parse(text).stdout === `${n}\n`) seen.served++;
        else seen.wrong++;
      })
      .catch(() => void seen.wrong++)
      .finally(() => open.delete(call));
    open.add(call);
  };

  const startedAt = performance.now();
  const isOn = (): boolean => performance.now() - startedAt < 60_000 * scale;
  const watching = (async () => {
    for (; isOn(); await sleep(50)) {
      const { status, ms } = await send(`${service.url}/healthz`);
      seen.health.push(status === 200 ? ms : Number.POSITIVE_INFINITY);
      seen.memory.push(mebibytes(service.pid, "status", "VmRSS:"));
    }
  })();
  let offered = 0;
  for (; isOn(); await sleep(5)) {
    // The bound keeps a stalled service from exhausting the machine's sockets.
    while (offered < (10 * capacity * (performance.now() - startedAt)) / 1000 && open.size < 2000) offer(offered++);
  }
  await Promise.all([watching, ...open]);

  const [refusal, health] = [quantile(seen.refusals, 0.99), quantile(seen.health, 0.99)];
  const quarter = Math.floor(seen.memory.length / 4);
  const [early, late] = [median(seen.memory.slice(quarter, 2 * quarter)), median(seen.memory.slice(-quarter))];
  printTable(
    `Overload: capacity ${fixed(capacity)} runs/s, offered ${fixed(offered / (60 * scale))}/s for ${60 * scale} s`,
    [
      ["Measure", "Figure", "Target"],
      ["Correct 200s, 429s", `${seen.served}, ${seen.refusals.length}`, ""],
      ["Any other answer", seen.wrong, checkTarget("0", seen.wrong === 0)],
      ["429, p99", `${fixed(refusal)} ms`, checkTarget("< 250", refusal < 250)],
      ["/healthz, p99", `${fixed(health)} ms`, checkTarget("< 100", health < 100)],
      [
        "Service's memory: second quarter, last quarter",
        `${fixed(early)}, ${fixed(late)} MiB`,
        checkTarget("within 15%", late < 1.15 * early),
      ],
    ],
  );
}

async function findCapacity(url: string): Promise<number> {
  const startedAt = performance.now();
  let runs = 0;
  const client = async (): Promise<void> => {
    for (; performance.now() - startedAt < 4000; runs++) await send(url, requestFor(runs));
  };
  await Promise.all(Array.from({ length: 8 }, client));
  return (1000 * runs) / (performance.now() - startedAt);
}
