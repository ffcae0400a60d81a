import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, expect, test } from "vitest";
import { living, parentOf, pidsIn, startBackend } from "./support.js";

let backend: Awaited<ReturnType<typeof startBackend>>;
beforeAll(async () => {
  backend = await startBackend();
});
afterAll(() => backend.close());

/** Prints its own pid, and that of an orphan in another session, which has kept no descriptor and no environment. */
const withOrphan = `
import os, signal, time
reader, writer = os.pipe()
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.write(writer, b"%d" % os.getpid())
        os.closerange(0, 300)
        os.execve("/bin/sleep", ["sleep", "40"], {})
    os._exit(0)
os.wait()
print(os.getpid(), int(os.read(reader, 20)))
`;
const lingering = `${withOrphan}time.sleep(40)`;

test("an orphan in another session is dead before the result comes", async () => {
  const result = await backend.run({ code: withOrphan });
  expect(result.status).toBe("ok");
  expect(living(pidsIn(result.stdout))).toEqual([]);
});

test("the deadline kills a program, and its files are still returned", async () => {
  const result = await backend.run({ command: ["sh", "-c", "echo $$ > pid; sleep 40"], limits: { timeout_ms: 1000 } });
  expect(result).toMatchObject({ status: "timeout", signal: "SIGKILL" });
  expect(living(pidsIn(`${result.artifacts[0]?.content}`))).toEqual([]);
});

test("cancelling a run kills its orphan, and leaves another run's alone", async () => {
  const [first, second] = [new AbortController(), new AbortController()];
  const [one, other] = await Promise.all([
    backend.start({ code: lingering }, first.signal),
    backend.start({ code: lingering }, second.signal),
  ]);
  first.abort();
  expect((await one.result).status).toBe("cancelled");
  expect(living(one.pids)).toEqual([]);
  expect(living(other.pids)).toHaveLength(2);
  second.abort();
  await other.result;
});

test("an orphan's memory counts", async () => {
  const hog = "if os.fork() == 0:\n    os.setsid()\n    if os.fork(): os._exit(0)\n    held = b'x' * (100 << 20)";
  const result = await backend.run({ code: `import os, time\n${hog}\ntime.sleep(20)`, limits: { memory_mb: 80 } });
  expect(result.status).toBe("memory_limit");
});

test("a process that keeps moving to a new pid and session is caught", async () => {
  // One process at a time, for at most 3,000 hops. It holds stdout, so it would be heard if it outlived the kill.
  const code = `
import os, time
reader, writer = os.pipe()
if os.fork() == 0:
    for hop in range(3000):
        os.setsid()
        if hop == 20: os.write(writer, b"!")
        if os.fork(): os._exit(0)
        if hop % 1000 == 999: print("outlived")
    os._exit(0)
os.read(reader, 1)
os._exit(0)`;
  expect(await backend.run({ code })).toMatchObject({ status: "ok", stdout: "" });
});

test("when a run's init is killed, the run dies too and answers sandbox_error", async () => {
  const { result, pids } = await backend.start({ code: lingering });
  process.kill(parentOf(pids[0] as number), "SIGKILL");
  expect(await result).toMatchObject({ status: "sandbox_error", message: expect.stringContaining("sandbox died") });
  expect(living(pids)).toEqual([]);
  await expect.poll(backend.leftovers).toEqual([]);
});

test("a run whose init is frozen can still be killed", async () => {
  const controller = new AbortController();
  const { result, pids } = await backend.start({ code: lingering }, controller.signal);
  process.kill(parentOf(pids[0] as number), "SIGSTOP");
  controller.abort();
  expect((await result).status).toBe("cancelled");
  expect(living(pids)).toEqual([]);
});

test.each(["SIGKILL", "SIGSTOP"])(
  "after a %s to the supervisor its runs die, and the next one works",
  async (signal) => {
    const { result, pids } = await backend.start({ code: lingering });
    expect(living(pids)).toHaveLength(2);
    process.kill(backend.engine.state().supervisorPid as number, signal);
    expect((await result).status).toBe("sandbox_error");
    await expect.poll(() => living(pids)).toEqual([]);
    await expect.poll(backend.leftovers).toEqual([]);
    expect((await backend.run({ command: ["true"] })).status).toBe("ok");
  },
);

test("init's own deadline fires while the supervisor and the service are both frozen", async () => {
  const { result, pids } = await backend.start({ code: lingering, limits: { timeout_ms: 1500 } });
  const supervisor = backend.engine.state().supervisorPid as number;
  process.kill(supervisor, "SIGSTOP");
  // This process is the service, and a loop that never yields freezes it.
  for (const until = Date.now() + 20_000; living(pids).length > 0 && Date.now() < until; )
    execFileSync("sleep", ["0.1"]);
  const survivors = living(pids);
  process.kill(supervisor, "SIGCONT");
  expect(survivors).toEqual([]);
  expect((await result).status).toBe("timeout");
});

test("a run that is cancelled at any moment of its set-up leaves nothing", async () => {
  const request = { command: ["sleep", "40"], inputs: { "a/b.txt": "" } };
  for (const ms of [1, 10, 30, 60, 100])
    expect((await backend.run(request, { signal: AbortSignal.timeout(ms) })).status).toBe("cancelled");
  await expect.poll(backend.leftovers).toEqual([]);
});

test("closing the service kills what still runs", async () => {
  const { pids } = await backend.start({ code: lingering });
  await backend.engine.close();
  expect(living(pids)).toEqual([]);
});
