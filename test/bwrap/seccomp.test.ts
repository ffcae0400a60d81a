import { describe, expect, test } from "vitest";
import { answers, denyList, freezing, sandboxMaking } from "../../bwrap/deny-list.js";
import { compileFilter } from "../../bwrap/seccomp.js";
import { syscalls } from "../../bwrap/syscalls.js";

const rules = [freezing, ...sandboxMaking, ...denyList];

/** Runs classic BPF as the kernel would, so that the other architecture's filter is tested too. Gives the errno, or 0. */
function evaluate(program, audit, number, args = []) {
  const data = [number, audit, 0, 0, ...[0, 1, 2, 3, 4, 5].flatMap((index) => [args[index] ?? 0, 0xdead])];
  let value = 0;
  for (let at = 0; ; at += 8) {
    const [code, operand] = [program.readUInt16LE(at), program.readUInt32LE(at + 4)];
    if (code === 0x06) return operand === 0x7fff0000 ? 0 : operand - 0x50000;
    if (code === 0x20) value = data[operand / 4];
    else at += 8 * program[at + ({ 21: value === operand, 53: value >= operand, 69: value & operand }[code] ? 2 : 3)];
  }
}

describe.each([
  ["x64", 0xc000003e, 0],
  ["arm64", 0xc00000b7, 1],
])("the filter for %s", (arch, audit, column) => {
  const program = Buffer.from(compileFilter(rules, arch));
  const call = (name, ...args) => evaluate(program, audit, syscalls[name][column], args);

  test("denies what the table lists outright, and allows every call that it does not name", () => {
    for (let number = 0; number < 600; number++) {
      const rule = rules.find(({ calls }) => calls.some((name) => syscalls[name][column] === number));
      if (!rule?.when)
        expect([number, evaluate(program, audit, number)]).toEqual([number, rule ? answers[rule.answer] - 0x50000 : 0]);
    }
  });

  test("judges some calls by their arguments", () => {
    const allowed = [
      call("clone", 0x3d0f00),
      call("ioctl", 0, 0x5401),
      call("prlimit64", 0),
      call("setpriority", 0, 0),
      call("socket", 16, 3, 0),
    ];
    expect([...allowed, ...[1, 2, 10].map((family) => call("socket", family, 1, 6))]).toEqual(Array(8).fill(0));
    expect([
      call("clone", 0x10000011),
      call("ioctl", 0, 0x5412),
      call("ioctl", 0, 0x541c),
      call("prlimit64", 1),
      call("setpriority", 0, 1),
      call("setpriority", 2, 0),
    ]).toEqual(Array(6).fill(1));
    expect([call("socket", 40), call("socket", 38), call("socketpair", 30), call("socket", 16, 3, 12)]).toEqual(
      Array(4).fill(97),
    );
  });

  test("denies other architectures and x32", () => {
    expect([evaluate(program, 0x40000003, 20), evaluate(program, audit, 0x40000027)]).toEqual([38, 38]);
  });
});

test("there is no filter, and so no run, on an architecture without a table", () => {
  expect(() => compileFilter(rules, "riscv64")).toThrow("no seccomp table for riscv64");
});
