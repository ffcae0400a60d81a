import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { platformOf } from "../../../src/host/platform.js";
import { onMac, startBackend } from "./support.js";

let backend: Awaited<ReturnType<typeof startBackend>>;
beforeAll(async () => {
  backend = await startBackend();
});
afterAll(() => backend.close());

describe("ordinary programs, under a state directory with an awkward name", () => {
  test("Python gets its inputs, arguments, stdin and environment, and gives a result and its new files", async () => {
    const result = await backend.run({
      code: [
        "import os, sys, helper",
        "print(helper.x, sys.argv[1:], input(), os.environ['PYTHONHOME_NOT'], file=sys.stderr)",
        "open('out.txt', 'w').write(open('a (1)/\"é\"\\n.csv').read())",
        "print(os.path.islink('helper.py'), sorted(os.listdir(os.environ['FUMEHOOD_INPUTS'])))",
        "6 * 7",
      ].join("\n"),
      inputs: { "helper.py": "x = 1", 'a (1)/"é"\n.csv': "a,b" },
      args: ["-D", "x y"],
      stdin: Buffer.from("typed\n"),
      env: { PYTHONHOME_NOT: "given" },
    });
    expect(result).toMatchObject({
      status: "ok",
      stdout: "False ['a (1)', 'helper.py']\n",
      stderr: "1 ['-D', 'x y'] typed given\n",
      result: "42",
      artifacts: [{ name: "out.txt", content: "a,b" }],
      skipped_artifacts: [],
      isolation: { backend: "seatbelt", warm: false, memory: "watchdog" },
    });
    expect(result.usage.peak_memory_bytes).toBeGreaterThan(1e6);
  });

  test("Node and Bash run, in the folder that was asked for", async () => {
    const [node, bash] = await Promise.all([
      backend.run({ language: "node", code: "console.log(require('fs').readdirSync('.'))", inputs: { "a.txt": "" } }),
      backend.run({ language: "bash", code: "echo made > b.txt", cwd: "sub" }),
    ]);
    expect(node).toMatchObject({ status: "ok", stdout: "[ 'a.txt' ]\n", artifacts: [] });
    expect(bash).toMatchObject({ status: "ok", artifacts: [{ name: "sub/b.txt" }] });
  });

  test("an exception, an exit code, a signal and a missing command are told apart", async () => {
    const requests = [
      { code: "1 / 0" },
      { command: ["sh", "-c", "exit 137"] },
      { command: ["sh", "-c", "kill -9 $$"] },
      { command: ["no-such-command"] },
    ];
    expect(await Promise.all(requests.map((request) => backend.run(request)))).toMatchObject([
      { status: "error", exit_code: 1, exception: { type: "ZeroDivisionError", line: 1 } },
      { status: "error", exit_code: 137, signal: null },
      { status: "error", exit_code: null, signal: "SIGKILL" },
      { status: "error", exit_code: 127 },
    ]);
  });

  test("a session's files are writable, and an input is not kept among them", async () => {
    const { engine, caller } = backend;
    const { id: session } = await engine.sessions.create({}, { caller });
    await backend.run({ command: ["sh", "-c", "printf one > log.txt"], session });
    const result = await backend.run({ command: ["sh", "-c", "cat two >> log.txt"], inputs: { two: "two" }, session });
    expect(result.artifacts).toMatchObject([{ name: "log.txt", content: "onetwo" }]);
    expect(await engine.sessions.listFiles(session, { caller })).toMatchObject([{ name: "log.txt", size: 6 }]);
  });

  test("a thousand inputs and a large environment arrive", async () => {
    const inputs = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`in/${index}.txt`, ""]));
    const env = { A: "a".repeat(100_000), B: "b".repeat(100_000) };
    const result = await backend.run({ code: "import os\nlen(os.listdir('in')), len(os.environ['B'])", inputs, env });
    expect(result).toMatchObject({ status: "ok", result: "(1000, 100000)", artifacts: [] });
  });

  test("each run has its own home and temporary folder, and both are removed", async () => {
    const code = 'ls -A "$HOME"; ls -A "$TMPDIR"; touch "$HOME/a" "$TMPDIR/b"';
    for (const _ of [1, 2])
      expect(await backend.run({ language: "bash", code })).toMatchObject({ status: "ok", stdout: "", artifacts: [] });
    await expect.poll(backend.leftovers).toEqual([]);
  });

  test("a program holds no descriptor but its streams, has a session of its own, and cannot raise its rlimits", async () => {
    const code = [
      "import os, resource as r",
      "print([fd for fd in range(300) if os.path.exists(fd)], os.getsid(0) == os.getpid())",
      "print([r.getrlimit(kind)[1] for kind in (r.RLIMIT_CORE, r.RLIMIT_NOFILE, r.RLIMIT_FSIZE, r.RLIMIT_CPU)])",
    ].join("\n");
    const { stdout } = await backend.run({ code, limits: { disk_mb: 1, cpu_ms: 5000 } });
    expect(stdout).toBe("[0, 1, 2, 200] True\n[0, 1024, 1048576, 7]\n");
  });

  test("a program cannot write to its standard input", async () => {
    const result = await backend.run({ code: "import os\nos.write(0, b'x')", stdin: Buffer.from("typed") });
    expect(result.exception).toMatchObject({ type: "OSError" });
  });

  test("a tree deeper than any path, and a locked folder, are removed, and the other files are returned", async () => {
    const code = [
      "import os",
      "os.mkdir('locked'); open('locked/a.txt', 'w').close(); os.chmod('locked', 0)",
      "for _ in range(25): os.mkdir('d' * 200); os.chdir('d' * 200)",
    ].join("\n");
    expect(await backend.run({ code })).toMatchObject({ artifacts: [{ name: "locked/a.txt" }] });
    await expect.poll(backend.leftovers).toEqual([]);
  });
});

describe("limits", () => {
  test("the memory of several processes is added up", async () => {
    const code = "import os, time\nos.fork(); os.fork()\nheld = b'x' * (40 << 20)\ntime.sleep(20)";
    expect(await backend.run({ code, limits: { memory_mb: 120 } })).toMatchObject({ status: "memory_limit" });
  });

  test("CPU time counts when it is spent by children too brief to be sampled", async () => {
    const code = [
      "import os, time",
      "for _ in range(100):",
      "    if os.fork() == 0:",
      "        while time.process_time() < 0.005: pass",
      "        os._exit(0)",
      "    os.wait()",
      "time.sleep(20); print('survived')",
    ].join("\n");
    expect(await backend.run({ code, limits: { cpu_ms: 200 } })).toMatchObject({ status: "cpu_limit", stdout: "" });
  });

  test("threads count as processes, and stderr says which limit was passed", async () => {
    const code = "import threading, time\nfor _ in range(8): threading.Thread(target=time.sleep, args=[20]).start()";
    const result = await backend.run({ code, limits: { processes: 4 } });
    expect(result).toMatchObject({ status: "error", signal: "SIGKILL" });
    expect(result.stderr).toContain("more than 4 processes");
  });

  test("a write past the disk limit fails", async () => {
    const result = await backend.run({ code: "open('big', 'wb').write(b'x' * (2 << 20))", limits: { disk_mb: 1 } });
    expect(result).toMatchObject({ status: "disk_limit", exception: { type: "OSError" } });
  });

  test.each([
    ["many files that are each small enough", "for n in range(4): open(f'{tmp}/{n}', 'wb').write(b'x' * 500_000)"],
    ["a flood of empty files", "for n in range(4200): open(f'{tmp}/{n}', 'wb').close()"],
  ])("kills a program for %s", async (_, line) => {
    const code = `import os, time\ntmp = os.environ['TMPDIR']\n${line}\ntime.sleep(20)`;
    expect(await backend.run({ code, limits: { disk_mb: 1 } })).toMatchObject({
      status: "disk_limit",
      signal: "SIGKILL",
    });
  });

  test("inputs do not count against the disk", async () => {
    const request = { command: ["sleep", "0.2"], inputs: { big: "x".repeat(2 << 20) }, limits: { disk_mb: 1 } };
    expect(await backend.run(request)).toMatchObject({ status: "ok" });
  });
});

describe.skipIf(onMac)("failing closed", () => {
  test.each([
    ["fault-refuse", "sandbox_apply: Operation not permitted"],
    ["fault-do-not-confine", "does not confirm that the sandbox is confined"],
  ])("runs nothing when sandbox-exec has the %s", async (fault, problem) => {
    const result = await backend.run({ command: ["echo", "ran"], inputs: { [fault]: "" } });
    expect(result).toMatchObject({ status: "sandbox_error", stdout: "", message: expect.stringContaining(problem) });
    await expect.poll(backend.leftovers).toEqual([]);
  });

  test("a host without sandbox-exec has no sandbox, and root is refused", async () => {
    await expect(platformOf("darwin").findTools(null)).rejects.toThrow("/usr/bin/sandbox-exec is missing");
    await expect(platformOf("darwin").findTools(65533)).rejects.toThrow("must not be root");
  });
});
