import { createHash } from "node:crypto";
import { afterAll, describe, expect, test } from "vitest";
import { startService } from "../support/index.js";

const [warm, cold] = await Promise.all([startService(), startService({ warm: false })]);
afterAll(() => Promise.all([warm.close(), cold.close()]));

const has = (text) => expect.stringContaining(text);
const bash = (code, more = {}) => ({ language: "bash", code, ...more });
const plot = (code) => ({ code: `import matplotlib.pyplot as plt\n${code}` });

async function check(service, request, expected) {
  const result = await service.execute(request);
  const files = result.artifacts.map(({ name }) => name);
  expect({ ...result, files }).toMatchObject({ status: "ok", stderr: "", ...expected });
  return result;
}

const cases = [
  ["awk's $0 does not put the script in the workspace", bash("echo | awk '{print $0}'; ls"), { stdout: "\n" }],
  [
    "a script finds files beside itself",
    bash('cat "$(dirname "$0")/a"', { inputs: [{ name: "a", content: "x" }] }),
    { stdout: "x", files: [] },
  ],
  [
    "files are beside the program even when an input has its name",
    {
      inputs: [{ name: "main.py", content: "x" }],
      code: 'import pathlib\nprint((pathlib.Path(__file__).parent / "main.py").read_text())',
    },
    { stdout: "x\n", files: [] },
  ],
  [
    "a disk that was full only for a moment is still named",
    { limits: { disk_mb: 2 }, code: "import tempfile\nwith tempfile.TemporaryFile() as f: f.write(bytes(3 << 20))" },
    { status: expect.stringMatching(/error|disk_limit/), stderr: has("OSError"), message: has("limits.disk_mb") },
  ],
  [
    "a memory limit can be raised as well as lowered",
    { limits: { memory_mb: 2048, processes: 200 }, code: "print(1)" },
    { stdout: "1\n" },
  ],
  [
    "data is data.json, and the last expression the result",
    { data: { n: [3, 4] }, code: 'import json\nsum(json.load(open("data.json"))["n"])' },
    { stdout: "", result: "7" },
  ],
  ["None is no result", { code: "print(1)" }, { stdout: "1\n", result: null }],
  ["a long result is cut", { code: '"é" * 100_000' }, { result: expect.stringMatching(/^'é{16000,16400}…$/) }],
  [
    "a repr that fails is not the program's failure",
    { code: "class A:\n def __repr__(self): 1 / 0\nA()" },
    { result: "<A that cannot be shown: ZeroDivisionError: division by zero>" },
  ],
  [
    "an integer that is too long to show says so",
    { code: "10 ** 5000" },
    { result: has("cannot be shown: ValueError") },
  ],
  ...[
    { code: 'import shutil\nshutil.copy("a", "b")\nopen("b", "a").write("y")' },
    bash("cp a b && printf y >> b"),
    { language: "node", code: 'const fs = require("fs"); fs.copyFileSync("a", "b"); fs.appendFileSync("b", "y")' },
  ].map((request) => [
    `a copy of an input can be changed in ${request.language ?? "python"}`,
    { ...request, inputs: [{ name: "a", content: "x" }] },
    { artifacts: [{ name: "b", content: "xy" }] },
  ]),
  ...["echo y >> a", "chmod +x a", "sed -i s/x/y/ a", "rm a"].map((command) => [
    `${command} fails on an input, and the message names the option`,
    bash(command, { inputs: [{ name: "a", content: "x" }] }),
    { status: "error", stderr: has("a"), message: has("writable: true"), files: [] },
  ]),
  [
    "a writable input is an ordinary file, and an artifact only if it changed",
    bash("chmod +x run.sh && ./run.sh && sed -i s/x/y/ a && cat b", {
      inputs: Object.entries({ "run.sh": "echo ran", a: "x", b: "z" }).map(([name, content]) => ({
        name,
        content,
        writable: true,
      })),
    }),
    { stdout: "ran\nz", files: expect.toSatisfy((names) => names.includes("a") && !names.includes("b")) },
  ],
  [
    "a program caps its own address space, and then uses numpy",
    {
      code: "import resource\nresource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2)\nimport numpy\nprint(numpy.ones(10 ** 6).sum())",
    },
    { stdout: "1000000.0\n" },
  ],
  [
    "a helper module caps the address space, for its own process and for a command",
    {
      inputs: [
        {
          name: "guard.py",
          content:
            "from resource import *\ndef cap(): setrlimit(RLIMIT_AS, (400 << 20,) * 2); return getrlimit(RLIMIT_AS)[0] >> 20",
        },
      ],
      code: `import guard, numpy, subprocess
subprocess.run(["sh", "-c", "ulimit -v"], preexec_fn=guard.cap)
print(guard.cap(), numpy.ones(10 ** 7).sum())
try: bytearray(500 << 20)
except MemoryError: print("refused")`,
    },
    { stdout: "409600\n400 10000000.0\nrefused\n" },
  ],
  [
    "no folder of ours is on sys.path, in a subprocess either",
    {
      code: `import subprocess, sys
code = "import fumehood, sys; print([path for path in sys.path if path.startswith('/fumehood')])"
exec(code); subprocess.run([sys.executable, "-c", code]).check_returncode()`,
    },
    { stdout: "[]\n[]\n" },
  ],
  [
    "uid 0 and gid 0 have names",
    { code: "import pwd, grp\nprint(pwd.getpwuid(0).pw_name, grp.getgrgid(0).gr_name)" },
    { stdout: "root root\n" },
  ],
  [
    "the workspace holds the inputs alone",
    {
      inputs: [{ name: "a/b.txt", content: "" }],
      code: 'import os\nprint(os.listdir(), os.listdir(os.environ["FUMEHOOD_INPUTS"] + "/a"))',
    },
    { stdout: "['a'] ['b.txt']\n", files: [] },
  ],
  [
    "a file can be written beside an input",
    { inputs: [{ name: "a/b.txt", content: "" }], code: 'open("a/c.txt", "w").close()' },
    { files: ["a/c.txt"] },
  ],
  [
    "an input may be called main.py",
    { inputs: [{ name: "main.py", content: "X = 2" }], code: "import main\nprint(main.X, len(__file__) > 0)" },
    { stdout: "2 True\n" },
  ],
  [
    "an input that is a script runs",
    bash("./tool.sh", { inputs: [{ name: "tool.sh", content: "#!/bin/sh\necho ran" }] }),
    { stdout: "ran\n" },
  ],
  [
    "cwd is made, and files keep their full names",
    { cwd: "out/deep", code: 'open("x", "w").close()' },
    { files: ["out/deep/x"] },
  ],
  [
    "names keep their spaces and scripts",
    {
      inputs: [{ name: "año (1).csv", content: "a" }],
      code: 'import os, shutil\nos.mkdir("out")\nshutil.copy("año (1).csv", "out/汇总 copy.csv")',
    },
    { files: ["out/汇总 copy.csv"] },
  ],
  [
    "a copy of an empty input is returned",
    bash("cp empty copy", { inputs: [{ name: "empty", content: "" }] }),
    { files: ["copy"] },
  ],
  [
    "asyncio wakes from a thread",
    { code: 'import asyncio\nprint(asyncio.run(asyncio.to_thread(str, "ready")))' },
    { stdout: "ready\n" },
  ],
  [
    "there is a user and a home, which is no artifact",
    {
      code: 'import os, pathlib, pwd\n(pathlib.Path.home() / ".note").write_text("x")\nprint(bool(pwd.getpwuid(os.getuid()).pw_name))',
    },
    { stdout: "True\n", files: [] },
  ],
  [
    "time zones are known",
    {
      code: 'import datetime, zoneinfo\nprint(datetime.datetime.fromtimestamp(0, zoneinfo.ZoneInfo("Asia/Kolkata")).time())',
    },
    { stdout: "05:30:00\n" },
  ],
  [
    "a shell finds its tools, Python and Node",
    bash(
      `d=$(mktemp -d) && echo 4 9 > "$d/n" && awk '{print $1 + $2}' "$d/n"; python3 -c 'import numpy; print(numpy.ones(8).size)'; node -p 1+1`,
    ),
    { stdout: "13\n8\n2\n" },
  ],
  [
    "the standard streams open by path",
    bash("cat /dev/stdin > /dev/stdout; echo note > /dev/stderr", { stdin: "hello\n" }),
    { stdout: "hello\n", stderr: "note\n" },
  ],
  [
    "a command runs with no shell",
    { command: ["printf", "%s|", "$HOME", "a b"], args: ["c"] },
    { stdout: "$HOME|a b|c|" },
  ],
  [
    "a missing command exits 127",
    { command: ["no-such-program"] },
    { status: "error", exit_code: 127, stderr: "no-such-program: command not found\n" },
  ],
  [
    "a request's env reaches the program and no launcher",
    bash('echo "$PYTHONHOME"', { env: { PYTHONHOME: "/nowhere" } }),
    { stdout: "/nowhere\n" },
  ],
  [
    "a large env and many arguments arrive",
    {
      env: { BIG: "x".repeat(100_000) },
      args: Array(2000).fill("y"),
      code: 'import os, sys\nprint(len(os.environ["BIG"]), len(sys.argv))',
    },
    { stdout: "100000 2001\n" },
  ],
  [
    "running out of memory is named, and earlier output kept",
    { limits: { memory_mb: 64 }, code: 'import time\nprint("loading")\nx = b"r" * (128 << 20)\ntime.sleep(5)' },
    { status: "memory_limit", stdout: "loading\n", message: has("64 MB") },
  ],
  [
    "address space is not memory",
    { limits: { memory_mb: 64 }, code: "import mmap, time\nm = mmap.mmap(-1, 1 << 30)\ntime.sleep(0.1)" },
    {},
  ],
  [
    "a megabyte is too little for a sandbox, and says so",
    {
      limits: { memory_mb: 1 },
      language: "node",
      code: "globalThis.x = Buffer.alloc(2e7, 1); setTimeout(() => {}, 5000)",
    },
    { status: "memory_limit" },
  ],
  ["one process is enough for a plain program", { limits: { processes: 1 }, code: "print(1)" }, { stdout: "1\n" }],
  ["exit 137 is only an exit code", bash("exit 137"), { status: "error", exit_code: 137, signal: null }],
  [
    "an unfinished line is kept at the deadline",
    {
      limits: { timeout_ms: 1000 },
      code: 'import time\nopen("part.txt", "w").close()\nprint("step 1", end="")\ntime.sleep(20)',
    },
    { status: "timeout", stdout: "step 1", files: ["part.txt"], message: has("1000 ms") },
  ],
  [
    "long output keeps its head and tail, and the program finishes",
    { code: 'for n in range(60_000): print(f"record {n}")\nopen("done", "w").close()' },
    {
      stdout: expect.stringMatching(/^record 0\n.*bytes truncated.*record 59999\n$/s),
      truncated: { stdout: 768_890 - 262_144 },
      files: ["done"],
    },
  ],
  [
    "bytes that are not UTF-8 spoil only themselves",
    { code: 'import sys\nsys.stdout.buffer.write(b"Z\\xfcrich")' },
    { stdout: "Z\uFFFDrich" },
  ],
  ["a warning is not a failure", { code: 'import warnings\nwarnings.warn("renamed")' }, { stderr: has("renamed") }],
  [
    "a megabyte of stdin is read",
    { stdin: "7\n".repeat(500_000), code: "import sys; print(sum(map(int, sys.stdin)))" },
    { stdout: "3500000\n" },
  ],
  ["a program may be longer than an argument", bash(`${"true".padEnd(30)}\n`.repeat(10_000)), { stdout: "" }],
  [
    "an exception has its type, message and line",
    { code: 'def f():\n  return {}["milk"]\nf()' },
    {
      status: "error",
      exit_code: 1,
      exception: { type: "KeyError", message: "'milk'", line: 2 },
      stderr: expect.not.stringMatching(/fumehood|runpy|exec\(/),
    },
  ],
  [
    "a syntax error has its line",
    { code: "x = 1\ny = = 2" },
    { status: "error", exception: { type: "SyntaxError", line: 2 }, stderr: has("y = = 2") },
  ],
  [
    "Node takes import and top-level await",
    {
      language: "node",
      code: 'import { setTimeout as pause } from "node:timers/promises";\nconsole.log(await pause(1, "awake"));',
    },
    { stdout: "awake\n" },
  ],
  [
    "Node's stack shows no frame of ours",
    { language: "JavaScript", code: "require('node:path').extname(1)" },
    { status: "error", stderr: expect.not.stringContaining("fumehood") },
  ],
  [
    "a background child does not hold the answer back",
    bash("sleep 30 &\necho launched", { limits: { timeout_ms: 20_000 } }),
    { stdout: "launched\n" },
  ],
  [
    "files past artifact_bytes are listed",
    bash("printf 12345 > a; printf 123456 > b; printf 1 > c", { limits: { artifact_bytes: 6 } }),
    { files: ["a", "c"], skipped_artifacts: [{ name: "b", reason: has("artifact_bytes") }] },
  ],
  [
    "a full disk is no failure for a program that copes",
    bash("head -c 3000000 /dev/zero > $TMPDIR/x 2>/dev/null; true", { limits: { disk_mb: 1 } }),
    { status: process.platform === "linux" ? "ok" : expect.any(String) },
  ],
  [
    "a shown figure comes back, with glyphs for Chinese",
    plot('plt.bar(["春", "夏"], [3, -2])\nplt.title("气温变化")\nplt.show()'),
    { files: ["figure-1.png"] },
  ],
];

describe.each([
  ["warm", warm],
  ["cold", cold],
])("on the %s path", (_, service) => {
  test.each(cases)("%s", (_, request, expected) => check(service, request, expected));

  test("input bytes arrive exactly, and come back exactly", async () => {
    const bytes = Buffer.concat([Buffer.from("\uFEFFa\r\nb\r"), Buffer.from(Array.from({ length: 256 }, (_, n) => n))]);
    const inputs = [{ name: "in.bin", content: bytes.toString("base64"), encoding: "base64" }];
    const { artifacts } = await check(
      service,
      bash("cat in.bin > out.bin; head -c 7 in.bin > out.CSV", { inputs }),
      {},
    );
    expect(artifacts).toMatchObject([
      { name: "out.CSV", encoding: "utf8", content: "\uFEFFa\r\nb", media_type: "text/csv", size: 7 },
      { encoding: "base64", content: inputs[0].content, sha256: createHash("sha256").update(bytes).digest("hex") },
    ]);
  });

  test("a thousand inputs all open by name", async () => {
    const inputs = Array.from({ length: 1000 }, (_, n) => ({ name: `d${n % 7}/f${n}`, content: "x" }));
    await check(service, bash("cat d*/f* | wc -c | tr -d ' '", { inputs }), { stdout: "1000\n", files: [] });
  });
});

describe("charts", () => {
  test.each([
    ["a saved figure is not returned twice", 'plt.plot([1, 2])\nplt.savefig("a.png")', ["a.png"]],
    [
      "a figure left open comes back, and a blank one does not",
      "plt.figure()\nplt.figure()\nplt.plot([1, 2])",
      ["figure-1.png"],
    ],
    [
      "each show is a figure of its own",
      "plt.plot([1])\nplt.show()\nplt.plot([2])\nplt.show()",
      ["figure-1.png", "figure-2.png"],
    ],
    [
      "show works after choosing a backend",
      'import matplotlib\nmatplotlib.use("Agg")\nplt.subplots()[0].show()',
      ["figure-1.png"],
    ],
    ["a closed figure is not returned", "plt.plot([1])\nplt.close()", []],
    [
      "a captured figure overwrites no file",
      'open("figure-1.png", "w").close()\nplt.plot([1])',
      ["figure-1.png", "figure-2.png"],
    ],
    [
      "a font that is asked for by habit is there",
      'plt.rcParams["font.sans-serif"] = ["SimHei"]\nplt.plot([-1, 1])\nplt.title("销售 売上 매출")',
      ["figure-1.png"],
    ],
    [
      "glyphs survive a style, and reach PDF and SVG",
      'plt.style.use("ggplot")\nplt.title("销售")\nplt.savefig("a.pdf")\nplt.savefig("a.svg")',
      ["a.pdf", "a.svg"],
    ],
  ])("%s", (_, code, files) => check(warm, plot(code), { files }));

  test("saving after show gives the chart, not a blank page", async () => {
    const code = 'plt.bar([1], [2])\nplt.savefig("before.png")\nplt.show()\nplt.savefig("later.png")';
    const { artifacts } = await check(warm, plot(code), { files: ["before.png", "figure-1.png", "later.png"] });
    expect(artifacts[2].sha256).toBe(artifacts[0].sha256);
  });

  test("a figure comes back though the program fails", () =>
    check(warm, plot("plt.plot([1])\n1 / 0"), {
      status: "error",
      stderr: has("ZeroDivisionError"),
      files: ["figure-1.png"],
    }));

  test("a chart drawn from a shell has glyphs too", () =>
    check(warm, bash(`python3 -c 'import matplotlib.pyplot as p; p.title("气温"); p.savefig("a.png")'`), {
      files: ["a.png"],
    }));
});

test("the whole data stack works, quietly", () => {
  const code = `import pandas as pd, seaborn as sns, scipy.stats, sklearn.ensemble
from PIL import Image
frame = pd.DataFrame({"城市": ["北", "南"] * 5, "n": range(10)})
frame.to_excel("a.xlsx"); frame.to_parquet("a.parquet")
print(len(pd.read_excel("a.xlsx")), len(pd.read_parquet("a.parquet")), frame.to_markdown().count("\\n"))
sklearn.ensemble.RandomForestClassifier(4, n_jobs=2).fit(frame[["n"]], frame["城市"])
sns.set_theme(); sns.boxplot(frame, x="城市", y="n").figure.savefig("a.png")
print(Image.open("a.png").size)`;
  return check(warm, { code }, { stdout: "10 10 11\n(640, 480)\n", files: ["a.parquet", "a.png", "a.xlsx"] });
});

test("a form sends writable inputs too", async () => {
  const form = new FormData();
  form.append("code", new Blob(["sed -i s/x/y/ a"]), "edit.sh");
  form.append("writable_inputs", new Blob(["x"]), "a");
  expect((await warm.execute(form)).artifacts).toMatchObject([{ name: "a", content: "y" }]);
});
