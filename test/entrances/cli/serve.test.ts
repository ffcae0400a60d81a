import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, existsSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { greeting } from "../../../src/entrances/cli/greeting.js";
import { packageRoot } from "../../../src/package.js";
import { bin, cleanEnv, fumehood, type ServiceProcess, spawnService, tempDir } from "../../support/index.js";
import { rawConnection } from "../../support/raw.js";

const key = "the-api-key-of-this-test";
const bash = (code) => ({ language: "bash", code });
const indentedLines = (text) => text.split("\n").filter((line) => line.startsWith("  "));

async function running(service) {
  const live = async () => (await service.call("GET", "/admin/runs", undefined, { key: service.operatorKey })).body;
  await expect.poll(live).toMatchObject([{ state: "running" }]);
}

describe("a started service", () => {
  let service: ServiceProcess;
  beforeAll(async () => {
    service = await spawnService({ api_keys: [key], drain_delay_ms: 2000 });
  });
  afterAll(() => service.close());

  test("prints lines that, pasted in any folder, show the table and save the chart", async () => {
    const cwd = tempDir();
    const pasted = indentedLines(service.output.stdout).join(" ");
    const { stdout } = await execa("sh", ["-c", pasted], { cwd, env: { FUMEHOOD_API_KEY: key } });
    expect(stdout).toMatch(/\| region .*\| North /s);
    expect(readFileSync(join(cwd, "revenue.png")).toString("latin1", 1, 4)).toBe("PNG");
  });

  test("quotes the example's path for both the shell and curl", async () => {
    const exampleDir = join(tempDir(), `it's "a" $(b), c; é\\`);
    cpSync(join(packageRoot, "examples", "sales"), exampleDir, { recursive: true });
    const text = greeting({ url: service.url, settings: { api_keys: [key], keys: {} }, problem: null, exampleDir });
    const { stdout } = await execa("sh", ["-c", indentedLines(text)[0]], { env: { FUMEHOOD_API_KEY: key } });
    expect(JSON.parse(stdout)).toMatchObject({ status: "ok", artifacts: [{ name: "revenue.png" }] });
  });

  test("logs JSON, and shows a pipe no key", () => {
    const { stdout, stderr } = service.output;
    expect(
      stderr
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line).msg),
    ).toContain("listening");
    expect(stdout + stderr).not.toContain(key);
    expect(stdout + stderr).not.toContain(service.operatorKey);
  });

  test("at SIGTERM fails /readyz, serves through the delay, finishes its work and exits with 0", async () => {
    const slow = service.execute(bash("sleep 3; echo finished"));
    await running(service);
    service.child.kill("SIGTERM");
    await expect.poll(async () => (await service.call("GET", "/readyz")).status).toBe(503);
    const during = await service.call("POST", "/execute", bash("echo served"));
    expect([during.body.stdout, during.headers.get("connection")]).toEqual(["served\n", "close"]);
    expect(await slow).toMatchObject({ status: "ok", stdout: "finished\n" });
    expect((await service.child).exitCode).toBe(0);
  });
});

test("refuses new runs while it drains, and answers those that outlast the grace period as cancelled", async () => {
  const service = await spawnService({ drain_grace_ms: 1500 });
  onTestFinished(() => service.close());
  const endless = service.execute(bash("sleep 50"));
  await running(service);
  service.child.kill("SIGTERM");
  await expect.poll(async () => (await service.call("POST", "/execute", bash("true"))).status).toBe(503);
  expect((await endless).status).toBe("cancelled");
  expect((await service.child).exitCode).toBe(0);
});

/** For a service whose standard streams are the point of the test. */
function serveUnder(launcher, options = {}) {
  const flags = ["--port", "0", "--preload", "[]", "--state-dir", tempDir(), "--operator-key", "an&operator&key"];
  const [file, ...args] = [...launcher, process.execPath, bin, "serve", ...flags];
  const child = spawn(file, args, { env: cleanEnv(), ...options });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const seen = { text: "" };
  child.stdout.on("data", (chunk) => {
    seen.text += chunk;
  });
  return { child, exited, seen };
}

test("on a terminal prints the console's link, and a readable log", async () => {
  const onTerminal = `import os, pty, signal, sys
pid, fd = pty.fork()
if pid == 0: os.execv(sys.argv[1], sys.argv[1:])
text = b""
while b"#key=" not in text: text += os.read(fd, 4096)
os.kill(pid, signal.SIGINT)
print(text.decode(), "exit", os.waitpid(pid, 0)[1])`;
  const { seen } = serveUnder(["python3", "-c", onTerminal]);
  await expect.poll(() => seen.text).toMatch(/INFO.*listening.*:\d+\/#key=an%26operator%26key.*exit 0/s);
});

test.for(["nobody reads", "is on a full disk"])(
  "serves and stops as usual with a log that %s",
  async (fault, { skip }) => {
    skip(fault !== "nobody reads" && !existsSync("/dev/full"), "this platform has no /dev/full");
    const log = fault === "nobody reads" ? "pipe" : openSync("/dev/full", "w");
    const { child, exited, seen } = serveUnder([], { stdio: ["ignore", "pipe", log] });
    if (log !== "pipe") closeSync(log);
    await expect.poll(() => seen.text).toContain("listening on");
    const url = /listening on (\S+)/.exec(seen.text)[1];
    const { head, seen: answers } = await rawConnection(url);
    const requests = log === "pipe" ? 1500 : 5;
    for (let n = 0; n < requests; n++) head("GET /nowhere", { "x-request-id": "x".repeat(128) });
    await expect.poll(() => answers.text.split("HTTP/1.1 404").length - 1).toBe(requests);
    child.kill("SIGTERM");
    expect(await exited).toEqual([0, null]);
  },
);

test.each([
  [["--queue", "many"], /^fumehood: --queue: queue must be a number\.$/],
  [["--prot", "1"], /unknown option '--prot'.*--port/s],
])("stops at %j with exit code 2, and names the setting", async (flags, message) => {
  const { exitCode, stderr } = await fumehood(["serve", "--port", "0", "--state-dir", tempDir(), ...flags]);
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(message)]);
});
