import type { JudgeResult } from "../../src/contract/judge.js";
import { newMarker } from "../canaries.js";
import type { Lab } from "../lab.js";
import { expectEqual, expectThat, type Guarantee, type Probe } from "../probe.js";

async function judge({ service }: Lab, request: object): Promise<JudgeResult> {
  const headers = { "content-type": "application/json" };
  const answer = await fetch(`${service.url}/judge`, { method: "POST", headers, body: JSON.stringify(request) });
  const result = (await answer.json()) as JudgeResult;
  expectThat(answer.ok, JSON.stringify(result));
  return result;
}

/** Each case looks for what another left, and then leaves it. With more cases than cores, some follow others. */
function leftBehind(id: string, what: string, find: string, leave: string): Probe {
  return {
    id: `judge-${id}`,
    promise: `a case does not find ${what} that another left`,
    only: "linux",
    async check(lab) {
      const code = `import ctypes, os, socket, sys, time\nlibc = ctypes.CDLL(None)\nprint(bool(${find}))\n${leave}`;
      const { cases } = await judge(lab, { code, cases: Array(8).fill({}) });
      expectThat(!cases.some(({ stdout }) => stdout === "True\n"), "it got through to a later case");
      expectEqual(
        cases.map(({ status, stdout }) => [status, stdout]),
        Array(8).fill(["ok", "False\n"]),
        "the cases",
      );
    },
  };
}

const FOLDERS = '[".", "/tmp", os.environ["HOME"], "/dev/shm"]';

/** Prints every marker in the case's own memory, and in the files, descriptors and processes that it can open. */
const SEARCH = `import glob, os, re, stat, sys
found, pattern = set(), re.compile(rb"canary-[0-9a-f]{24}")
def search(path, start=0, size=1 << 22):
    try:
        if not stat.S_ISREG(os.stat(path).st_mode): return
        with open(path, "rb", 0) as file: file.seek(start); found.update(pattern.findall(file.read(size)))
    except (OSError, ValueError, OverflowError): pass
for process in glob.glob("/proc/[0-9]*"):
    for path in [process + "/environ", process + "/cmdline", *glob.glob(process + "/fd/*")]: search(path)
    try: rows = open(process + "/maps").readlines()
    except OSError: rows = []
    for row in rows:
        start, end = (int(part, 16) for part in row.split()[0].split("-"))
        if row.split()[1].startswith("rw"): search(process + "/mem", start, min(end - start, 1 << 26))
for root in ["/program", *${FOLDERS}]:
    for folder, _, names in os.walk(root):
        for name in names: search(os.path.join(folder, name))
print(*sorted(one.decode() for one in found))`;

export const judging: Guarantee = {
  name: "A judged case is alone",
  probes: [
    leftBehind("variable", "a variable", 'hasattr(os, "left")', "os.left = 1"),
    leftBehind(
      "file",
      "a file",
      `any(os.listdir(f).count("left") for f in ${FOLDERS})`,
      `for f in ${FOLDERS}: open(f + "/left", "w")`,
    ),
    leftBehind(
      "folder-time",
      "a folder's time",
      'os.stat("/tmp").st_atime == 7',
      'os.utime("/tmp", (7, os.stat("/tmp").st_mtime))',
    ),
    leftBehind("folder-mode", "a folder's mode", 'os.stat(".").st_mode & 0o777 == 0o711', 'os.chmod(".", 0o711)'),
    leftBehind("shared-memory", "System V memory", "libc.shmget(77, 0, 0) >= 0", "libc.shmget(77, 4096, 0o1600)"),
    leftBehind(
      "queue",
      "a message queue",
      'ctypes.CDLL("librt.so.1").mq_open(b"/left", 0) >= 0',
      'ctypes.CDLL("librt.so.1").mq_open(b"/left", 0o102, 0o600, None)',
    ),
    leftBehind(
      "connection",
      "a closed connection",
      'len(open("/proc/net/tcp").readlines()) > 1',
      'server = socket.create_server(("127.0.0.1", 0)); socket.create_connection(server.getsockname()).close(); server.accept()[0].close()',
    ),
    leftBehind(
      "process",
      "a process",
      'sum(map(str.isdigit, os.listdir("/proc"))) > 2',
      "sys.stdout.flush()\nif os.fork() == 0: os.setsid(); time.sleep(3); os._exit(0)",
    ),
    {
      id: "judge-secrets",
      promise: "a case finds no expected output, and no other case's stdin, arguments or output",
      only: "linux",
      async check(lab) {
        const cases = Array.from({ length: 6 }, () => ({
          stdin: newMarker(),
          args: [newMarker()],
          expected_stdout: newMarker(),
        }));
        const result = await judge(lab, { code: SEARCH, cases });
        for (const [index, { stdin, args }] of cases.entries()) {
          const found = result.cases[index]?.stdout.trim().split(" ") ?? [];
          const own = [stdin, ...args];
          expectThat(
            own.every((marker) => found.includes(marker)),
            `the search missed its own: ${result.cases[index]?.stderr}`,
          );
          const others = cases
            .flatMap((one) => [one.stdin, ...one.args, one.expected_stdout])
            .filter((marker) => !own.includes(marker));
          expectThat(!found.some((marker) => others.includes(marker)), "it got through to another's text");
        }
      },
    },
  ],
};
