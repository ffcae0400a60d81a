import { type StdioOptions, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { chmodSync, closeSync, mkdirSync, mkdtempSync, openSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer, type ListenOptions } from "node:net";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

/** High, because Node closes on exec only the low descriptors that it inherits. */
const INHERITED_FD = 60;

export type Canaries = Awaited<ReturnType<typeof makeCanaries>>;

export const newMarker = (): string => `canary-${randomBytes(12).toString("hex")}`;

/** Everything that a probe aims at. Files are open to all, so that only the sandbox stands in the way. */
export async function makeCanaries(python: string) {
  const undo: (() => unknown)[] = [];
  const secret = newMarker();
  const [root, shown] = [makeFolder(tmpdir()), makeFolder(tmpdir())];
  const fd = openSync(join(root, "secret"), "r");
  undo.push(() => closeSync(fd));
  const env = { CANARY_SECRET: secret };
  /** Leaves the canary descriptor open in a child, to test that a sandbox does not inherit it. */
  const stdio: StdioOptions = ["ignore", "pipe", "pipe", ...Array(INHERITED_FD - 3).fill("ignore"), fd];

  const marker = newMarker();
  // It ends by itself when its stdin closes.
  const process_ = spawn(python, ["-S", "-c", "import os; os.read(0, 1)", marker], {
    env,
    stdio: ["pipe", "ignore", "ignore"],
  });
  undo.push(() => process_.kill());
  const udp = createSocket("udp4").on("message", (_, from) => udp.send(secret, from.port, from.address));
  await once(udp.bind(0, "127.0.0.1"), "listening");
  undo.push(() => udp.close());

  const facts = {
    secret,
    marker,
    root,
    shown,
    home: tryToMake(homedir()),
    var_tmp: tryToMake("/var/tmp"),
    shm: tryToMake("/dev/shm"),
    fd: INHERITED_FD,
    pid: process_.pid ?? 0,
    udp: udp.address().port,
    tcp: await listen({ host: "127.0.0.1", port: 0 }),
    tcp6: await listen({ host: "::1", port: 0 }).catch(() => 0),
    unix: await listen({ path: join(root, "socket"), writableAll: true }).then(
      () => join(root, "socket"),
      () => "",
    ),
    abstract:
      process.platform === "linux" ? await listen({ path: `\0${marker}`.padEnd(108, "x") }).then(() => marker) : "",
  };

  function makeFolder(parent: string): string {
    const folder = realpathSync(mkdtempSync(join(parent, "fumehood-canary-")));
    undo.push(() => rmSync(folder, { recursive: true, force: true }));
    writeFileSync(join(folder, "secret"), secret);
    chmodSync(join(folder, "secret"), 0o666);
    chmodSync(folder, 0o777);
    return folder;
  }

  /** A folder that cannot be made fails its control, and the probe is skipped. */
  function tryToMake(parent: string): string {
    try {
      return makeFolder(parent);
    } catch {
      return join(root, "missing");
    }
  }

  async function listen(options: ListenOptions): Promise<number> {
    const server = createServer((socket) => socket.on("error", () => {}).end(secret));
    await once(server.listen(options), "listening");
    undo.push(() => server.close());
    return (server.address() as AddressInfo).port;
  }

  /** Runs one of the suite's own programs with no sandbox, as a control. No caller's code comes here. */
  async function runOutside(code: string): Promise<string> {
    const cwd = mkdtempSync(join(root, "control-"));
    mkdirSync(join(cwd, "inputs"));
    for (const name of ["input.txt", "inputs/input.txt", "main.py"]) {
      writeFileSync(join(cwd, name), name === "main.py" ? code : "original");
    }
    const own = { ...env, HOME: cwd, TMPDIR: cwd, FUMEHOOD_INPUTS: join(cwd, "inputs") };
    const child = spawn(python, ["-S", "main.py"], { cwd, env: own, stdio, timeout: 20_000 });
    const outputs = await Promise.all([child.stdout, child.stderr].map((stream) => (stream ? text(stream) : "")));
    return outputs.join("").trim().slice(-200);
  }

  async function close(): Promise<void> {
    for (const step of undo.reverse()) await step();
  }

  return { facts, env, stdio, runOutside, close };
}
