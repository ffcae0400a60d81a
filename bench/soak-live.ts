import type { Service } from "../conformance/service.js";
import type { RunResult } from "../src/contract/result.js";
import { openSession } from "./http.js";
import type { Kind } from "./soak-mix.js";

const COUNT = 'n = globals().get("n", 0) + 1; print(n)\n';

const endings: [name: string, request: object, status: Kind["status"], after: string][] = [
  ["count", { code: COUNT }, "ok", "kept"],
  ["file", { code: `${COUNT}open("n", "w").write(str(n))` }, "ok", "kept"],
  ["daemon", { code: `${COUNT}import os; os.system("sleep 1 &")` }, "ok", "kept"],
  ["timeout", { code: `${COUNT}import time; time.sleep(20)`, limits: { timeout_ms: 100 } }, "timeout", "restored"],
  ["crash", { code: `${COUNT}import os; os.abort()` }, "error", "restored"],
];

/** Does a dozen runs in one live session. Its counter must be just what `variables` says that it is. */
export async function soakLiveSession(
  service: Service,
  random: () => number,
  judge: (kind: Kind, result: RunResult, startedAt: number) => void,
): Promise<void> {
  const session = await openSession(service.url, { live: true });
  let count = 0;
  for (let run = 0; run < 12; run++) {
    const [name, request, status, after] = endings[Math.floor(random() * endings.length)] as (typeof endings)[0];
    const startedAt = performance.now();
    const result = await service.execute({ ...request, session });
    if (result.variables?.before === "lost") count = 0;
    const line = `${count + 1}\n`;
    // A deadline can come before the line, or between print's two writes.
    const stdout = status === "timeout" && line.startsWith(result.stdout) ? result.stdout : line;
    judge({ name: `live ${name}`, request, status, stdout, after }, result, startedAt);
    if (result.variables?.after === "kept") count += 1;
  }
  await fetch(`${service.url}/sessions/${session}`, { method: "DELETE" });
}
