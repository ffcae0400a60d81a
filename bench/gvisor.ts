import { untilQuiet } from "../conformance/processes.js";
import type { Service } from "../conformance/service.js";
import { type Contender, local, type Machine, service } from "./contenders.js";
import { checkTarget, fixed, median, printTable } from "./figures.js";
import { idleMebibytes } from "./footprint.js";
import { CLIENTS, sustain } from "./speed.js";
import { printOne, report } from "./work.js";

/** The two backends side by side. Neither service has served anything yet. */
export async function measureGvisor(machine: Machine, gvisor: Service, bwrap: Service, scale: number): Promise<void> {
  const settle = () => Promise.all([gvisor, bwrap].map(({ pid }) => untilQuiet(pid)));
  const plain = local("runsc do", machine, async ({ argv, env, cwd }) => ({
    // It would make the driver's own stdin non-blocking.
    argv: [
      "sh",
      "-c",
      'exec "$@" < /dev/null',
      "sh",
      "runsc",
      "--rootless",
      "--network=none",
      "do",
      "--force-overlay=false",
      `--cwd=${cwd}`,
      ...argv,
    ],
    env,
  }));
  const contenders = [plain, service("gvisor", gvisor.url, true), service("bwrap", bwrap.url, true)];
  const rows = [["Measure", "`runsc do`", "gVisor", "bubblewrap", "gVisor to `runsc do`"]];
  try {
    for (const [work, target] of [
      [report, 0.3],
      [printOne, null],
    ] as const) {
      const times = contenders.map((): number[] => []);
      // The first round fills caches.
      for (let round = -1; round < Math.ceil(7 * scale); round++) {
        for (const [index, contender] of contenders.entries()) {
          await settle();
          const ms = await contender.time(work);
          if (round >= 0) times[index]?.push(ms);
        }
      }
      const [theirs = 0, ours = 0, usual = 0] = times.map(median);
      const verdict = target ? `, ${checkTarget(`≤ ${target}`, ours / theirs <= target)}` : "";
      rows.push([`${work.name}, median ms`, ...[theirs, ours, usual].map(fixed), (ours / theirs).toFixed(2) + verdict]);
    }
  } finally {
    await plain.close();
  }
  await settle();
  rows.push(["Idle, Python used, MiB (PSS)", "", ...[gvisor, bwrap].map((one) => fixed(idleMebibytes(one))), ""]);

  for (const work of [report, printOne]) {
    const rates: string[] = [];
    for (const { url } of [gvisor, bwrap]) {
      await settle();
      const clients = Array.from({ length: CLIENTS }, (): Contender => service("fumehood", url, null));
      rates.push((await sustain(clients, work, (url === gvisor.url ? 60_000 : 10_000) * scale)).toFixed(2));
    }
    rows.push([`${work.name}, runs/s with ${CLIENTS} clients`, "", ...rates, ""]);
  }
  printTable("gVisor", rows);
}
