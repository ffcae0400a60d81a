import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Service } from "../conformance/service.js";
import { checkTarget, fixed, mebibytes, printTable } from "./figures.js";
import { executeIn, openSession, send } from "./http.js";

const MB = 1_000_000;
const limits = { artifact_bytes: 256 * 2 ** 20, disk_mb: 512, output_bytes: 2 ** 24, timeout_ms: 60_000 };
const writing = (megabytes: number, piece: string): string =>
  `import os\npiece = ${piece}\nwith open("a.csv", "wb") as file:\n for _ in range(${megabytes}): file.write(piece)`;
const NOISE = `os.urandom(${MB})`;

/** Reads nothing for `pauseMs`, and then a piece every millisecond. There must be at least `megabytes`. */
async function receive(url: string, code: string | null, megabytes: number, pauseMs = 0): Promise<void> {
  const sent = request(url, { method: code ? "POST" : "GET", headers: { "content-type": "application/json" } });
  const [response] = (await once(sent.end(code && JSON.stringify({ code, limits })), "response")) as [IncomingMessage];
  await sleep(pauseMs);
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    await sleep(1);
  }
  if (size < megabytes * MB) throw new Error(`${url} answered ${response.statusCode} with ${size} bytes`);
}

/** Each load gets a new service, so that none gains from memory that another made it take. */
export async function measureAnswers(withService: (use: (service: Service) => Promise<void>) => Promise<void>) {
  const rows = [["Load", "Slowest /healthz ms", "Service's peak growth MiB", "Target"]];

  async function watch({ url, pid }: Service, name: string, count: number, one: () => Promise<void>): Promise<void> {
    // The service is ready for every kind of run, and has its usual size.
    await send(`${url}/execute`, JSON.stringify({ code: "import numpy" }));
    writeFileSync(`/proc/${pid}/clear_refs`, "5");
    const before = mebibytes(pid, "status", "VmRSS:");
    let [slowest, isDone] = [0, false];
    const load = Promise.all(Array.from({ length: count }, one)).finally(() => {
      isDone = true;
    });
    const poll = async (): Promise<void> => {
      for (; !isDone; await sleep(10)) slowest = Math.max(slowest, (await send(`${url}/healthz`)).ms);
    };
    await Promise.all([load, poll()]);
    const growth = mebibytes(pid, "status", "VmHWM:") - before;
    rows.push([name, fixed(slowest), fixed(growth), checkTarget("< 100, < 150", slowest < 100 && growth < 150)]);
  }

  await withService(async (service) => {
    const session = await openSession(service.url, {});
    await executeIn(service.url, session, writing(100, NOISE), { ...limits, artifact_bytes: 0 });
    const url = `${service.url}/sessions/${session}/files/a.csv`;
    await watch(service, "20 slow downloads of a 100 MB file", 20, () => receive(url, null, 100, 2000));
  });
  const runs: [name: string, count: number, code: string, megabytes: number, pauseMs?: number][] = [
    ["16 slowly read 30 MB artifacts", 16, writing(30, NOISE), 40, 5000],
    ["A 200 MB artifact", 1, writing(200, NOISE), 266],
    ["A 196 MB CSV of CJK text", 1, writing(196, '"北京,上海,10\\n".encode() * 58824'), 196],
    ["Two 16 MiB binary stdouts", 2, "import os, sys\nsys.stdout.buffer.write(os.urandom(1 << 24))", 16],
  ];
  for (const [name, count, code, megabytes, pauseMs] of runs)
    await withService((service) =>
      watch(service, name, count, () => receive(`${service.url}/execute`, code, megabytes, pauseMs)),
    );
  printTable("Large answers", rows);
}
