// What users stored with a release opens whole.
import { createHash } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fumehood, spawnService, tempDir } from "../support/index.js";

const release = join(import.meta.dirname, "0e6d3bc");
const expected = JSON.parse(readFileSync(join(release, "expected.json"), "utf8"));
const session = `/sessions/${expected.session}`;
const auditFile = join("audit", "audit-000000000001.jsonl");

async function serve(state_dir) {
  const service = await spawnService({ state_dir }, { FUMEHOOD_CONFIG: join(release, "config.yaml") });
  onTestFinished(() => service.close());
  const call = async (method, path, body, key = expected.key) => (await service.call(method, path, body, { key })).body;
  return { ...service, call };
}

async function expectContents(service, files) {
  for (const { name, sha256 } of files) {
    const headers = { authorization: `Bearer ${expected.token}` };
    const answer = await fetch(`${service.url}${session}/files/${encodeURI(name)}`, { headers });
    const bytes = Buffer.from(await answer.arrayBuffer());
    expect(createHash("sha256").update(bytes).digest("hex"), name).toBe(sha256);
  }
}

test("opens the release's session, audit log and config file", async () => {
  const stateDir = tempDir();
  cpSync(join(release, "state"), stateDir, { recursive: true });
  const first = await serve(stateDir);
  expect(await first.call("GET", session)).toMatchObject({
    state: "active",
    mode: "accept-edits",
    ttl_s: expected.max_ttl_s,
    budget: { runs: 50 },
    spent: { runs: expected.spent_runs },
  });
  expect(await first.call("GET", `${session}/files`)).toEqual(expected.files);
  expect((await first.call("GET", `${session}/history`)).map(({ id }) => id)).toEqual(expected.history);
  await expectContents(first, expected.files);
  const script = { language: "bash", code: "./go.sh >/dev/null && echo executable" };
  expect((await first.call("POST", "/execute", script, expected.token)).stdout).toBe("executable\n");
  const greeting = { profile: "small", code: "import os; print(os.environ['GREETING'])" };
  expect((await first.call("POST", "/execute", greeting)).stdout).toBe("hello\n");
  await first.close();

  const second = await serve(stateDir);
  const restored = await second.call("POST", `${session}/rollback`, { before: expected.rollback_before });
  expect(restored).toEqual(expected.files_after_rollback);
  await expectContents(second, restored);
  await second.close();

  const stored = readFileSync(join(release, "state", auditFile), "utf8");
  expect(readFileSync(join(stateDir, auditFile), "utf8").slice(0, stored.length)).toBe(stored);
  expect(await fumehood(["audit", "verify", "--state-dir", stateDir])).toMatchObject({ exitCode: 0 });
});
