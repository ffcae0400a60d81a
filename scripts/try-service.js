// Sends the example report to a service and checks the answer, then has runs killed at their deadline.
//
//   node scripts/try-service.js URL KEY EXAMPLE_DIR
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [url, key, example] = process.argv.slice(2);

for (let tries = 0; !(await fetch(`${url}/readyz`).catch(() => null))?.ok; tries++) {
  assert(tries < 600, `${url} did not become ready`);
  await sleep(200);
}

const report = await execute({
  code: readFileSync(`${example}/report.py`, "utf8"),
  inputs: [{ name: "sales.csv", content: readFileSync(`${example}/sales.csv`, "utf8") }],
});
assert.deepEqual([report.status, report.stderr], ["ok", ""]);
assert.match(report.stdout, /^\| region/);
assert.deepEqual(
  report.artifacts.map(({ name, content }) => [name, Buffer.from(content, "base64").toString("latin1", 1, 4)]),
  [["revenue.png", "PNG"]],
);
console.log(report.stdout, report.isolation);

const chart = await execute({ code: "import matplotlib.pyplot as plt\nplt.title('气温')\nplt.savefig('a.png')" });
assert.deepEqual([chart.status, chart.stderr], ["ok", ""]);

for (const language of Array(10).fill(["bash", "python"]).flat()) {
  const code = language === "bash" ? "sleep 9 & sleep 9" : "import os, time\nos.fork()\ntime.sleep(9)";
  assert.equal((await execute({ language, code, limits: { timeout_ms: 100 } })).status, "timeout");
}

async function execute(request) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  const response = await fetch(`${url}/execute`, { method: "POST", headers, body: JSON.stringify(request) });
  const body = await response.json();
  assert.equal(response.status, 200, JSON.stringify(body));
  return body;
}
