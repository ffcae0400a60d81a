import { service } from "./contenders.js";
import { fixed, median, printTable } from "./figures.js";
import { CLIENTS, sustain, takeTurns, type Urls } from "./speed.js";
import { logOne, printOne, printWithInput, report } from "./work.js";

/** Long enough for a cold service to make its next sandbox, which would slow the other one's run. */
const PAUSE_MS = 150;

/** This checkout's services and another's take turns, since the machine drifts more between runs than most changes do. */
export async function measureBeside(ours: Urls, theirs: Urls, scale: number): Promise<void> {
  const both = (path: keyof Urls) => [theirs, ours].map((urls) => service(urls[path], urls[path], path === "warm"));
  const rows = [["Measure", "The other checkout", "This one", "Ratio"]];
  const addRow = (name: string, [other = 0, own = 0]: number[]) =>
    rows.push([name, fixed(other), fixed(own), (own / other).toFixed(2)]);

  for (const work of [report, printOne]) {
    const clients = both("warm").map((client) => Array.from({ length: CLIENTS }, () => client));
    const rates: number[][] = [[], []];
    for (let stretch = 0; stretch < 9; stretch++)
      for (const [index, side] of clients.entries()) rates[index]?.push(await sustain(side, work, 4000 * scale));
    addRow(`${work.name}, runs/s`, rates.map(median));
  }
  for (const [work, path, rounds] of [
    [report, "warm", 100],
    [printOne, "warm", 200],
    [printWithInput, "warm", 100],
    [logOne, "warm", 100],
    [report, "cold", 15],
    [printOne, "cold", 50],
    [printWithInput, "cold", 50],
    [logOne, "cold", 50],
  ] as const) {
    const samples = await takeTurns(work, both(path), Math.ceil(rounds * scale), PAUSE_MS);
    addRow(`${work.name}, ${path}, median ms`, samples.map(median));
  }
  printTable("Beside another checkout", rows);
}
