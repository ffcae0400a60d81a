import { answers, type Condition, type Rule } from "./deny-list.js";
import { syscalls } from "./syscalls.js";

type Instruction = [code: number, ifTrue: number, ifFalse: number, operand: number];

const architectures: Record<string, { audit: number; column: 0 | 1 }> = {
  x64: { audit: 0xc000003e, column: 0 },
  arm64: { audit: 0xc00000b7, column: 1 },
};

const [LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06];
const [NUMBER_AT, ARCHITECTURE_AT, ARGUMENTS_AT] = [0, 4, 16];
const X32_BIT = 0x40000000;

const load = (offset: number): Instruction => [LOAD, 0, 0, offset];
const give = (answer: Rule["answer"]): Instruction => [RETURN, 0, 0, answers[answer]];
const allow: Instruction = [RETURN, 0, 0, 0x7fff0000];

/** Compiles rules to the classic BPF program that seccomp loads. `arch` is a value of `process.arch`. */
export function compileFilter(rules: readonly Rule[], arch: string): Uint8Array {
  const target = architectures[arch];
  if (!target) throw new Error(`There is no seccomp table for ${arch}; fumehood runs on x86-64 and arm64.`);
  return assemble([
    // Another ABI numbers its calls differently, and would walk past every rule.
    load(ARCHITECTURE_AT),
    [IF_EQUAL, 1, 0, target.audit],
    give("ENOSYS"),
    load(NUMBER_AT),
    [IF_AT_LEAST, 0, 1, X32_BIT],
    give("ENOSYS"),
    ...rules.flatMap((rule) => compileRule(rule, target.column)),
    allow,
  ]);
}

/** Begins and ends with the call's number loaded. */
function compileRule({ calls, answer, when = [] }: Rule, column: 0 | 1): Instruction[] {
  const numbers = calls.map((call) => syscalls[call][column]).filter((number) => number !== null);
  const denial = [give(answer)];
  for (const condition of when.toReversed()) denial.unshift(...compileCondition(condition, denial.length));
  const body = when.length > 0 ? [...denial, load(NUMBER_AT)] : denial;
  return [...skipUnlessOneOf(numbers, body.length), ...body];
}

/** Falls through when the condition holds, and otherwise skips `skip` instructions. */
function compileCondition(condition: Condition, skip: number): Instruction[] {
  const argument = load(ARGUMENTS_AT + 8 * condition.arg);
  if ("anyBit" in condition) return [argument, [IF_ANY_BIT, 0, skip, condition.anyBit]];
  if ("oneOf" in condition) return [argument, ...skipUnlessOneOf(condition.oneOf, skip)];
  const last = condition.noneOf.length - 1;
  return [argument, ...condition.noneOf.map((value, index): Instruction => [IF_EQUAL, last - index + skip, 0, value])];
}

function skipUnlessOneOf(values: number[], skip: number): Instruction[] {
  const last = values.length - 1;
  return values.map((value, index) => [IF_EQUAL, last - index, index === last ? skip : 0, value]);
}

function assemble(instructions: Instruction[]): Uint8Array {
  const program = Buffer.alloc(8 * instructions.length);
  for (const [index, [code, ifTrue, ifFalse, operand]] of instructions.entries()) {
    program.writeUInt16LE(code, 8 * index);
    program.writeUInt8(ifTrue, 8 * index + 2);
    program.writeUInt8(ifFalse, 8 * index + 3);
    program.writeUInt32LE(operand, 8 * index + 4);
  }
  return program;
}
