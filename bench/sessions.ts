import { checkTarget, fixed, median, printTable } from "./figures.js";
import { executeIn, openSession, send } from "./http.js";

const writeFiles = (count: number): string => `for n in range(${count}): open(f"{n}.txt", "w").write(f"{n}\\n" * 50)`;

const fillings = [
  { name: "empty", files: 0, code: "pass" },
  { name: "200 MB", files: 20, code: 'import os\nfor n in range(20): open(f"{n}.bin", "wb").write(os.urandom(10**7))' },
  { name: "5,000 files", files: 5000, code: writeFiles(5000) },
];

/** What a session's size costs a run that touches none of it, and what a large commit costs. */
export async function measureSessions(url: string, scale: number): Promise<void> {
  const sessions: { name: string; id: string; times: number[] }[] = [];
  for (const { name, files, code } of fillings)
    sessions.push({ name, id: (await fill(url, code, files)).id, times: [] });
  // The sessions take turns, so that a drift in the machine touches all alike.
  for (let round = 0; round < 100 * scale; round++) {
    for (const { id, times } of sessions) times.push((await execute(url, id, "print(1)", "1\n")).ms);
  }
  const rows = sessions.map(({ name, times }, index) => {
    const ratio = median(times) / median(sessions[0]?.times ?? []);
    return [name, fixed(median(times)), ratio.toFixed(2), index ? checkTarget("≤ 3", ratio <= 3) : ""];
  });
  printTable("print(1) in a session", [["Session", "Median ms", "Ratio", "Target"], ...rows]);

  const { ms, programMs } = await fill(url, writeFiles(10_000), 10_000);
  printTable("A run that writes 10,000 small files", [
    ["Whole call, ms", "Program, ms", "Collecting and committing, ms"],
    [fixed(ms), fixed(programMs), fixed(ms - programMs)],
  ]);
}

/** Makes a session, and runs a program that must leave this many files in it. */
async function fill(url: string, code: string, files: number) {
  const id = await openSession(url, {});
  const timing = await execute(url, id, `${code}\npass`, "");
  const { length } = JSON.parse((await send(`${url}/sessions/${id}/files`)).text) as unknown[];
  if (length !== files) throw new Error(`The session holds ${length} files, and should hold ${files}.`);
  return { id, ...timing };
}

async function execute(url: string, session: string, code: string, stdout: string) {
  const { ms, result } = await executeIn(url, session, code);
  if (result.stdout !== stdout) throw new Error(`A run printed ${result.stdout.slice(0, 500)}`);
  return { ms, programMs: result.usage.wall_ms ?? 0 };
}
