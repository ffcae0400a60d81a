import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, readFileSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { verifyAuditLog } from "../../src/audit/verify.js";
import { openFileLock } from "../../src/store/file-lock.js";
import { follow, startFixture, startStuck } from "../store/support.js";
import { tempDir } from "../support/temp.js";
import { filled, linesOf, newestIn, open, pathsIn, recordsIn } from "./support.js";

const writer = new URL("fixtures/writer.mjs", import.meta.url);
const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const typesIn = (dir: string) => recordsIn(dir).map((record) => record.type);

describe("a record", () => {
  test("is in the file when write returns, hashed as the manual says, and chained across restarts", async () => {
    const { dir, log } = open({ dir: filled(1) });
    expect(await log.write({ type: "run", run: "run_1", absent: undefined })).toBe(true);
    const [first, second] = recordsIn(dir);
    expect(first.prev).toBe("0".repeat(64));
    const hash = sha256(linesOf(newestIn(dir))[1]?.slice(0, -75) ?? "");
    expect(second).toEqual({
      v: 1,
      seq: 2,
      time: expect.any(String),
      type: "run",
      run: "run_1",
      prev: first.hash,
      hash,
    });
    expect(statSync(newestIn(dir)).mode & 0o077).toBe(0);
  });

  test("has text over 8 KiB cut between characters, with its full size and SHA-256", () => {
    const { dir, log } = open();
    const [fits, long] = ["a".repeat(8192), "語".repeat(3000)];
    log.write({ type: "run", fits, deep: [{ long }], bytes: Buffer.from("abc") });
    expect(recordsIn(dir)[0]).toMatchObject({
      fits,
      deep: [{ long: { text: "語".repeat(2730), size: 9000, sha256: sha256(long) } }],
      bytes: { size: 3, sha256: sha256("abc") },
    });
  });

  test("stays bounded when a field has many parts, or contains itself", async () => {
    const { dir, log } = open();
    const loop: Record<string, unknown> = {};
    loop.loop = loop;
    expect(await log.write({ type: "run", args: Array(500).fill("x".repeat(8000)), loop, big: 10n })).toBe(true);
    expect(statSync(newestIn(dir)).size).toBeLessThan(10_000);
  });

  test("is redacted at every depth, and before the cut", () => {
    const { dir, log } = open({ redact: (text) => text.replaceAll("hunter2-secret", "[redacted]") });
    const secret = "hunter2-secret";
    log.write({ type: "run", env: { [secret]: [secret] }, code: "x".repeat(8185) + secret, error: new Error(secret) });
    expect(readFileSync(newestIn(dir), "utf8")).not.toContain("hunter");
    expect(recordsIn(dir)[0].env).toEqual({ "[redacted]": ["[redacted]"] });
  });

  test("cannot forge a line, the chain's fields or a terminal's escapes", () => {
    const { dir, log } = open();
    const text = 'a\n{"seq":9}\r\u001b[2J\u009b\u202e\u2028\ud800\u{e0041}';
    log.write({ type: "run", text, seq: 99, hash: "x" });
    expect(readFileSync(newestIn(dir), "utf8")).toMatch(/^[ -~]+\n$/);
    expect(recordsIn(dir)).toMatchObject([{ seq: 1, _seq: 99, text }]);
    expect(verifyAuditLog(dir).problems).toEqual([]);
  });
});

test("rotation keeps the files under the cap, and the chain verifies after old ones are dropped", () => {
  const { dir, log } = open({ maxBytes: 40_000 });
  for (let n = 0; n < 400; n++) {
    log.write({ type: "note", text: "x".repeat(n % 50 === 0 ? 8000 : n) });
    expect(pathsIn(dir).reduce((sum, path) => sum + statSync(path).size, 0)).toBeLessThanOrEqual(40_000);
    if (n % 10 === 0) expect(verifyAuditLog(dir).problems).toEqual([]);
  }
  expect(verifyAuditLog(dir).notes).toEqual([expect.stringMatching(/^Records 1 to \d+ were dropped by rotation/)]);
});

describe("after a crash", () => {
  test("a torn last line verifies, and moves into a record at the next start", () => {
    const dir = filled(2);
    appendFileSync(newestIn(dir), '{"v":1,"seq":3,"ti');
    expect(verifyAuditLog(dir)).toMatchObject({ ok: true, notes: [expect.stringContaining("unfinished")] });
    open({ dir }).log.write({ type: "next" });
    expect(recordsIn(dir).slice(2)).toMatchObject([{ type: "audit_torn_line", size: 18 }, { type: "next" }]);
    expect(verifyAuditLog(dir).problems).toEqual([]);
  });

  test.each([1, 2, 40, 150])("a last record that lacks its final %i bytes is survived", (lost) => {
    const dir = filled(3);
    truncateSync(newestIn(dir), statSync(newestIn(dir)).size - lost);
    expect(verifyAuditLog(dir).problems).toEqual([]);
    open({ dir }).log.write({ type: "next" });
    expect(typesIn(dir)).toEqual(["note", "note", lost === 1 ? "note" : "audit_torn_line", "next"]);
    expect(verifyAuditLog(dir).problems).toEqual([]);
  });

  test("a head that is behind the log is caught up", () => {
    const dir = filled(2);
    const head = readFileSync(join(dir, "head.json"));
    writeFileSync(join(filled(2, { dir }), "head.json"), head);
    expect(verifyAuditLog(filled(1, { dir }))).toMatchObject({ ok: true, records: 5 });
  });

  test("writers killed at any moment leave a chain that verifies and has every acknowledged record", async () => {
    const dir = tempDir();
    for (let round = 0; round < 3; round++) {
      const children = ["a", "b"].map((name) => startFixture(writer, dir, name + round, "100000", "4000000"));
      await Promise.all(children.map((child) => child.started));
      await setTimeout(round * 7);
      await Promise.all(children.map((child) => child.kill()));
      expect(verifyAuditLog(dir).problems).toEqual([]);
      const records = recordsIn(filled(1, { dir }));
      const acknowledged = Number(children[0]?.lines.at(-1));
      expect(records.some(({ writer, n }) => writer === `a${round}` && n === acknowledged)).toBe(true);
    }
    expect(verifyAuditLog(dir).problems).toEqual([]);
  });
});

describe("several processes", () => {
  test("keep the order of the records that wait for the lock, and write them before closing", async () => {
    const { dir, log } = open();
    const other = openFileLock(join(dir, ".lock.db"));
    other.take();
    const written = [..."abcde"].map((type) => log.write({ type }));
    await setTimeout(20);
    expect(typesIn(dir)).toEqual([]);
    other.close();
    written.push(log.write({ type: "f" }));
    await log.close();
    expect(typesIn(dir)).toEqual([..."abcdef"]);
    expect(await Promise.all(written)).not.toContain(false);
  });

  test("still share one lock after its file was deleted", async () => {
    const { dir, log } = open();
    rmSync(join(dir, ".lock.db"));
    const other = await startStuck("file", join(dir, ".lock.db"));
    const written = log.write({ type: "waits" });
    expect(await Promise.race([written, setTimeout(20, "waiting")])).toBe("waiting");
    await other.kill();
    expect(await written).toBe(true);
  });

  test("write one chain, and lose nothing", async () => {
    const dir = join(tempDir(), "audit");
    const children = ["a", "b", "c"].map((name) => startFixture(writer, dir, name, "500", "2000000"));
    expect(await Promise.all(children.map((child) => child.exited))).toEqual([0, 0, 0]);
    expect(verifyAuditLog(dir)).toMatchObject({ problems: [], records: 1500 });
    expect(new Set(recordsIn(dir).map(({ writer, n }) => `${writer}${n}`)).size).toBe(1500);
    expect(pathsIn(dir).length).toBeGreaterThan(1);
  });

  test("can rotate and drop files under a verification without a false alarm", async () => {
    const dir = filled(1);
    const children = ["a", "b"].map((name) => startFixture(writer, dir, name, "1500", "60000"));
    while (children.some(({ child }) => child.exitCode === null)) {
      expect(verifyAuditLog(dir).problems).toEqual([]);
      await setTimeout(2);
    }
    expect(await Promise.all(children.map((child) => child.exited))).toEqual([0, 0]);
  });
});

describe("a log that cannot be written", () => {
  test("says so, and resumes with a count of what was lost", async () => {
    const reports: (string | null)[] = [];
    const { dir, log } = open({ onProblem: (problem) => reports.push(problem) });
    log.write({ type: "before" });
    renameSync(dir, `${dir}-away`);
    writeFileSync(dir, "in the way");
    expect([await log.write({ type: "lost" }), await log.write({ type: "lost" })]).toEqual([false, false]);
    expect(log.problem()).toBe("The audit log cannot be written: ENOTDIR: not a directory.");
    rmSync(dir);
    renameSync(`${dir}-away`, dir);
    expect(log.problem()).toBeNull();
    expect(recordsIn(dir)).toMatchObject([{ type: "before" }, { type: "audit_resumed", lost: 2 }]);
    expect(reports).toEqual([expect.stringContaining("ENOTDIR"), null]);
    expect(verifyAuditLog(dir).problems).toEqual([]);
  });

  test("has a problem from the start", () => {
    const dir = join(tempDir(), "audit");
    writeFileSync(dir, "in the way");
    expect(open({ dir }).log.problem()).toMatch(/cannot be written/);
  });

  test("takes back the part of a line that the disk had room for", async () => {
    const dir = tempDir();
    const command = ["-c", 'ulimit -f 8; exec "$@"', "sh", process.execPath, fileURLToPath(writer)];
    const child = follow(spawn("sh", [...command, dir, "a", "500", "9000000"]));
    expect(await child.exited).toBe(1);
    expect(child.lines.at(-1)).toMatch(/cannot be written: EFBIG/);
    expect(verifyAuditLog(dir)).toMatchObject({ problems: [], notes: [] });
  });

  test("is one of a newer format, which is left as it is", () => {
    const dir = filled(1);
    const head = join(dir, "head.json");
    writeFileSync(head, readFileSync(head, "utf8").replace('"v":1', '"v":2'));
    expect(open({ dir }).log.problem()).toMatch(/format version 2/);
    expect(recordsIn(dir)).toHaveLength(1);
  });
});
