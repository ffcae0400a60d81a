import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { descendantsOf } from "../conformance/processes.js";
import type { Service } from "../conformance/service.js";
import { checkTarget, fixed, mebibytes, median, printTable } from "./figures.js";
import { send } from "./http.js";
import { logOne, printOne, report } from "./work.js";

const MiB = 2 ** 20;

const familyOf = ({ pid }: Service) => [{ pid, args: "" }, ...descendantsOf(pid)];

export function idleMebibytes(service: Service): number {
  return familyOf(service).reduce((all, { pid }) => all + mebibytes(pid, "smaps_rollup", "Pss:"), 0);
}

/** `service` must not have served anything yet. */
export async function measureFootprint(service: Service): Promise<void> {
  const use = ({ code, language, inputs }: typeof report) => service.execute({ code, language, inputs });
  for (const work of [report, printOne]) await use(work);
  await sleep(1000);
  const [idle, unused] = [
    idleMebibytes(service),
    familyOf(service).filter(({ args }) => args.includes("wait.cjs")).length,
  ];
  await Promise.all([use(logOne), service.execute({ language: "bash", code: "true" })]);
  await sleep(1000);
  const all = idleMebibytes(service);

  const [small, large] = [await upload(service, 5), await upload(service, 50)];
  const late = await deadlineDuringUploads(service);
  printTable("Footprint", [
    ["Measure", "Figure", "Target"],
    ["Idle, Python used (PSS)", `${fixed(idle)} MiB`, checkTarget("< 400", idle < 400)],
    ["Idle, all three profiles used (PSS)", `${fixed(all)} MiB`, checkTarget("< 400", all < 400)],
    ["Processes of the node profile before its first use", unused, checkTarget("0", unused === 0)],
    ["5 MiB input: time, service's peak growth", `${fixed(small.ms)} ms, ${fixed(small.growth)} MiB`, ""],
    [
      "50 MiB input: time, service's peak growth",
      `${fixed(large.ms)} ms, ${fixed(large.growth)} MiB`,
      checkTarget("time ≤ 12×, memory ≤ 6 copies", large.ms <= 12 * small.ms && large.growth <= 300),
    ],
    ["Latest deadline during 50 MiB uploads", `${late} ms late`, checkTarget("≤ 100", late <= 100)],
  ]);
}

function uploadBody(megabytes: number): Buffer {
  const inputs = [{ name: "large.csv", content: "0123456,89abcde\n".repeat((megabytes * MiB) / 16) }];
  return Buffer.from(JSON.stringify({ code: 'import os; print(os.path.getsize("large.csv"))', inputs }));
}

async function upload(service: Service, megabytes: number): Promise<{ ms: number; growth: number }> {
  const body = uploadBody(megabytes);
  const [times, growths]: [number[], number[]] = [[], []];
  for (let round = 0; round < 5; round++) {
    // Resets the peak.
    writeFileSync(`/proc/${service.pid}/clear_refs`, "5");
    const before = mebibytes(service.pid, "status", "VmRSS:");
    const { text, ms } = await send(`${service.url}/execute`, body);
    if (JSON.parse(text).stdout !== `${megabytes * MiB}\n`) throw new Error(`the upload was answered with ${text}`);
    times.push(ms);
    growths.push(mebibytes(service.pid, "status", "VmHWM:") - before);
  }
  return { ms: median(times), growth: Math.max(...growths) };
}

async function deadlineDuringUploads(service: Service): Promise<number> {
  const body = uploadBody(50);
  let latest = 0;
  for (const timeout_ms of [100, 200, 300, 400, 500]) {
    const sleeper = service.execute({ code: "import time; time.sleep(9)", limits: { timeout_ms } });
    const [{ status, usage }] = await Promise.all([
      sleeper,
      sleep(30).then(() => send(`${service.url}/execute`, body)),
    ]);
    if (status !== "timeout") throw new Error(`a sleeping program ended as ${status}`);
    latest = Math.max(latest, (usage.wall_ms ?? Number.NaN) - timeout_ms);
  }
  return latest;
}
