import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { tempDir } from "../../support/temp.js";
import { onMac, startBackend } from "./support.js";

describe.skipIf(!onMac)("under the real Seatbelt", () => {
  let backend: Awaited<ReturnType<typeof startBackend>>;
  beforeAll(async () => {
    backend = await startBackend();
  });
  afterAll(() => backend.close());

  async function expectRefusal(line: string) {
    const code = `import os, socket\nopen('in/a.txt').read()\n${line}`;
    const { exception } = await backend.run({ code, inputs: { "in/a.txt": "a" } });
    expect(exception).toMatchObject({ type: "PermissionError", line: 3 });
  }

  test.each([
    "os.chmod('in/a.txt', 0o644)",
    "os.unlink('in/a.txt')",
    "os.unlink('in/A.TXT')",
    "open('b', 'w').close(); os.replace('b', 'in/a.txt')",
    "os.rename('in', 'out')",
    "os.link('in/a.txt', 'b')",
    "os.rename(os.getcwd(), os.environ['HOME'] + '/moved')",
    "os.kill(os.getppid(), 0)",
  ])("refuses %s", expectRefusal);

  test("refuses a host file and a loopback listener", async () => {
    const canary = `${tempDir()}/canary`;
    writeFileSync(canary, "canary");
    await expectRefusal(`open(${JSON.stringify(canary)})`);
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    await expectRefusal(`socket.socket().connect(('127.0.0.1', ${(server.address() as AddressInfo).port}))`);
  });

  test("runs the data stack and a process pool, and removes a file that was made immutable", async () => {
    const code = [
      "import multiprocessing, os, stat, pandas",
      "pandas.Series([1, 2]).plot()",
      "print(multiprocessing.get_context('fork').Pool(2).map(abs, [-1, -2]))",
      "open('locked', 'w').close(); os.chflags('locked', stat.UF_IMMUTABLE)",
    ].join("\n");
    const artifacts = [{ name: "figure-1.png" }, { name: "locked" }];
    expect(await backend.run({ code })).toMatchObject({ status: "ok", stdout: "[1, 2]\n", artifacts });
    await expect.poll(backend.leftovers).toEqual([]);
  });
});
