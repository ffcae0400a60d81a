import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { editLines, newestIn, open } from "../../../audit/support.js";
import { fumehood, tempDir } from "../../../support/index.js";

function stateWithLog() {
  const stateDir = tempDir();
  const { dir, log } = open({ dir: join(stateDir, "audit") });
  log.write({ type: "run", session: "ses_a", code: "print(1)\n\u001b[2J status=ok" });
  log.write({ type: "run", session: "ses_b" });
  log.write({ type: "rollback", session: "ses_a" });
  return { dir, log, audit: (...args: string[]) => fumehood(["audit", ...args, "--state-dir", stateDir]) };
}

describe("fumehood audit", () => {
  test("verify passes a sound log, takes its own anchor, and exits with 1 once the last record is removed", async () => {
    const { dir, audit } = stateWithLog();
    const sound = await audit("verify");
    expect(sound).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^ok: 3 records in 1 file/) });
    editLines(newestIn(dir), (lines) => lines.slice(0, -1));
    const cut = await audit("verify", "--anchor", String(sound.stdout).split(" ").at(-1) ?? "");
    expect(cut.exitCode).toBe(1);
    expect(cut.stdout).toMatch(/record 3 is missing.*head.json.*record 3 is missing.*the anchor.*FAILED/s);
  });

  test("verify fails on a folder with no log, and a bad time is a usage error", async () => {
    const [empty, badTime] = await Promise.all([
      fumehood(["audit", "verify", "--state-dir", tempDir()]),
      stateWithLog().audit("tail", "--since", "5"),
    ]);
    expect(empty).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("no audit log") });
    expect(badTime).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("an age such as") });
  });

  test("tail filters, keeps a caller's text on its line, and follows", async () => {
    const { log, audit } = stateWithLog();
    const child = audit("tail", "--follow", "--session", "ses_a", "--since", "1h");
    onTestFinished(() => void child.kill());
    let shown = "";
    child.stdout.on("data", (chunk) => {
      shown += chunk;
    });
    await expect.poll(() => shown).toContain("rollback");
    log.write({ type: "abort", session: "ses_b" });
    log.write({ type: "abort", session: "ses_a" });
    await expect.poll(() => shown).toContain("abort");
    expect(shown.replace(/^\S+ /gm, "").split("\n")).toEqual([
      String.raw`#1 run session=ses_a code="print(1)\n\u001b[2J status=ok"`,
      "#3 rollback session=ses_a",
      "#5 abort session=ses_a",
      "",
    ]);
  });

  test("export gives the stored bytes, and overwrites no file", async () => {
    const { dir, audit } = stateWithLog();
    const out = join(tempDir(), "out.jsonl");
    const [, filtered] = await Promise.all([audit("export", "--out", out), audit("export", "--type", "rollback")]);
    expect(JSON.parse(String(filtered.stdout))).toMatchObject({ seq: 3 });
    expect((await audit("export", "--out", out, "--type", "none")).stderr).toContain("exists already");
    expect(readFileSync(out)).toEqual(readFileSync(newestIn(dir)));
  });
});
