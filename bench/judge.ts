import { availableParallelism } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { bareFork, type Contender, judging, type Machine, noSandbox, plainBubblewrap, service } from "./contenders.js";
import { checkTarget, fixed, median, printTable } from "./figures.js";
import { send } from "./http.js";
import { findPeers } from "./peers.js";
import { takeTurns } from "./speed.js";
import type { Work } from "./work.js";

const cores = availableParallelism();

/** Each case holds numbers, and the program prints their sum plus a constant of its own. */
function summing(language: Work["language"], code: string, constant: number, count: number): Work {
  const cases = Array.from({ length: count }, (_, at) => {
    const numbers = Array.from({ length: 20 }, (_, index) => (at * 7919 + index * 104_729) % 1000);
    return { stdin: `${numbers.join(" ")}\n`, expected_stdout: `${numbers.reduce((a, b) => a + b, constant)}\n` };
  });
  return { name: "sums", language, code, inputs: [], cases, stdout: cases.map((one) => one.expected_stdout).join("") };
}

const python = (constant: number, count: number): Work =>
  summing("python", `print(sum(map(int, input().split())) + ${constant})\n`, constant, count);

const cppCode = (constant: number): string => `#include <bits/stdc++.h>
int main() { std::vector<long> all; for (long n; std::cin >> n;) all.push_back(n);
  std::cout << std::accumulate(all.begin(), all.end(), ${constant}L) << "\\n"; }\n`;

/** Cases a second, with a client for each core. Each takes the next work when it is free. */
async function rateOf(clients: Contender[], works: Work[]): Promise<number> {
  const left = [...works];
  const startedAt = performance.now();
  await Promise.all(
    clients.map(async (client) => {
      for (let work = left.pop(); work; work = left.pop()) await client.time(work);
    }),
  );
  return (1000 * works.reduce((all, { cases }) => all + (cases?.length ?? 0), 0)) / (performance.now() - startedAt);
}

export async function measureJudging(machine: Machine, url: string, scale: number): Promise<void> {
  const several = (make: (machine: Machine) => Contender) => Array.from({ length: cores }, () => make(machine));
  const runtime: Contender[] = [];
  for (let core = 0; core < cores; core++) runtime.push(...(await findPeers(machine, false)).sandboxes);
  const [plain, wrapped, forks] = [several(noSandbox), several(plainBubblewrap), several(bareFork)];
  const ours = several(() => judging(url));
  const rows = [["Work", "Contender", "Cases/s", "Ratio", "Target"]];

  /** The contenders take turns three times. */
  async function compare(name: string, target: number, entries: [Contender[], Work[]][]): Promise<void> {
    const present = entries.filter(([clients]) => clients.length > 0);
    const rates = present.map((): number[] => []);
    for (let round = 0; round < 3; round++)
      for (const [at, entry] of present.entries()) rates[at]?.push(await rateOf(...entry));
    for (const [at, [clients]] of present.entries()) {
      const [rate, ratio] = [median(rates[at] ?? []), median(rates[at] ?? []) / median(rates[0] ?? [])];
      const verdict = clients === ours ? checkTarget(`≥ ${target}`, ratio >= target) : "";
      rows.push([at ? "" : name, `${clients[0]?.name}`, fixed(rate), ratio.toFixed(2), verdict]);
    }
  }

  try {
    const programs = Array.from({ length: Math.ceil(40 * scale) }, (_, at) => python(at, 25));
    await compare(`Python, ${programs.length} programs of 25 cases`, 4, [
      [plain, programs],
      [ours, programs],
      [wrapped, programs],
      [runtime, programs.slice(0, 2 * cores)],
      [forks, programs],
    ]);
    const cpp = machine.profiles.get("cpp");
    if (cpp) {
      const binary = join(machine.scratch, "sums");
      await execa(cpp.executable, ["-x", "c++", "-", "-o", binary, ...cpp.args], { input: cppCode(0) });
      const share = (count: number) =>
        Array.from({ length: cores }, () => ({ ...summing("cpp", cppCode(0), 0, count / cores), argv: [binary] }));
      await ours[0]?.time(summing("cpp", cppCode(0), 0, 1));
      await compare("C++, one program of 1,000 cases", 0.3, [
        [plain, share(1000)],
        [ours, [summing("cpp", cppCode(0), 0, 1000)]],
        [wrapped, share(200)],
        [runtime, share(40)],
      ]);
    } else console.log("There is no C++ compiler, so its rows are left out.");
    printTable("Judging", rows);
    await measureOneProgram(machine, url, plain[0] as Contender, scale);
  } finally {
    await Promise.all([...plain, ...wrapped, ...forks, ...runtime].map((client) => client.close()));
  }
}

async function measureOneProgram(machine: Machine, url: string, plain: Contender, scale: number): Promise<void> {
  const rows = [["Work", "No sandbox, ms", "fumehood, ms", "Ratio", "Target"]];
  async function compare(name: string, work: Work, ours: Contender["time"], target?: number): Promise<void> {
    const contenders = [plain, { ...plain, time: ours }];
    const [base, own] = (await takeTurns(work, contenders, Math.ceil(10 * scale))).map(median) as [number, number];
    rows.push([
      name,
      fixed(base),
      fixed(own),
      (own / base).toFixed(2),
      target ? checkTarget(`≤ ${target}`, own / base <= target) : "",
    ]);
  }

  const cpp = machine.profiles.get("cpp");
  const execute = service("fumehood", url, true);
  if (cpp) {
    const argv = ["sh", "-c", `"$0" "$@" main.cpp && ./a.out </dev/null`, cpp.executable, ...cpp.args];
    const work: Work = { name: "compile", language: "cpp", code: cppCode(1), inputs: [], stdout: "1\n", argv };
    let builds = 0;
    // A comment of its own keeps each out of the cache.
    await compare(
      "C++ with <bits/stdc++.h>: compile and run",
      work,
      () => execute.time({ ...work, code: `${work.code}// ${builds++}` }),
      0.4,
    );
  }

  const stdout = Array.from({ length: 300_000 }, (_, at) => `${at}\n`).join("");
  const code = "for n in range(300_000):\n    print(n)\n";
  const printing: Work = { name: "printing", language: "python", code, inputs: [], stdout };
  const post = (path: string, body: object, printed: (answer: never) => unknown) => async () => {
    const { text, ms } = await send(`${url}${path}`, JSON.stringify({ code, ...body }));
    if (printed(JSON.parse(text) as never) !== stdout) throw new Error(`${path} answered ${text.slice(0, 300)}`);
    return ms;
  };
  const limits = { output_bytes: 2 ** 22 };
  await compare(
    "300,000 prints: /judge",
    printing,
    () => judging(url).time({ ...printing, cases: [{ stdin: "", expected_stdout: stdout }] }),
    2,
  );
  await compare(
    "The same: /run_code",
    printing,
    post("/run_code", { language: "python" }, (answer: { run_result: { stdout: string } }) => answer.run_result.stdout),
    2,
  );
  await compare(
    "The same: /execute",
    printing,
    post("/execute", { limits }, (answer: { stdout: string }) => answer.stdout),
  );
  printTable("One program", rows);
}
