import { posix } from "node:path";
import type { RunArguments } from "../types.js";
import { maxCommands, maxDepth, type SimpleCommand, scan } from "./scan.js";

/** A program in command position, with what it is given. */
export interface Invocation extends Omit<SimpleCommand, "words"> {
  /** Without its folder. Empty for a line that only assigns or redirects. */
  program: string;
  args: string[];
  /** `NAME=value` words in front of it. */
  assignments: string[];
}

export type ShellSource = Pick<RunArguments, "language" | "code" | "command" | "args" | "stdin">;

/** Screening blocks the service while it reads, so it reads no more than this, scripts within scripts included. */
const maxCharacters = 256 * 1024;

const shells = /^(ba|da|z|k|a)?sh$/;
const assignment = /^[A-Za-z_]\w*\+?=/;

/** Programs that start another, each with its options that take a value. */
const launchers = new Map(
  Object.entries({
    builtin: [],
    busybox: [],
    command: [],
    doas: ["-u"],
    env: ["-u", "-C", "--unset", "--chdir"],
    exec: ["-a"],
    ionice: ["-c", "-n"],
    nice: ["-n"],
    nohup: [],
    setsid: [],
    stdbuf: ["-i", "-o", "-e"],
    sudo: ["-u", "-g"],
    time: ["-f", "-o"],
    timeout: ["-s", "-k", "--signal", "--kill-after"],
    watch: ["-n"],
    xargs: ["-I", "-n", "-P", "-d", "-a", "-L", "-s", "-E"],
  } as Record<string, string[]>),
);

/**
 * Every program that a run's shell text names in command position: also behind `env`, `xargs`, `find -exec` and
 * `sh -c`. Throws a RangeError for a script too long or too deep to follow.
 */
export function invocationsOf({ language, code, command, args, stdin }: ShellSource): Invocation[] {
  const found: Invocation[] = [];
  let room = maxCharacters;
  const spend = (characters: number, depth: number) => {
    room -= characters;
    if (room < 0) throw new RangeError(`it is longer than ${maxCharacters} characters`);
    if (depth > maxDepth) throw new RangeError("it nests too deeply");
  };

  function addScript(script: string, depth: number): void {
    spend(script.length, depth);
    for (const simple of scan(script, depth)) add(simple, depth);
  }

  function add({ words, ...around }: SimpleCommand, depth: number): void {
    const start = indexOrEnd(words, (word) => !assignment.test(word));
    const [assignments, [path = "", ...args]] = [words.slice(0, start), words.slice(start)];
    const invocation = { ...around, program: posix.basename(path), args, assignments };
    if (found.push(invocation) > maxCommands) throw new RangeError(`it has more than ${maxCommands} commands`);
    for (const inner of launchedBy(invocation)) {
      spend(inner.length, depth);
      add({ ...around, words: inner }, depth + 1);
    }
    for (const script of scriptsOf(invocation)) addScript(script, depth + 1);
  }

  if (command) {
    const input = stdin ? [new TextDecoder().decode(stdin.subarray(0, maxCharacters + 1))] : [];
    add({ words: [...command, ...args], writes: [], input, within: [], forks: false }, 0);
  } else if (language === "bash") addScript(code ?? "", 0);
  return found;
}

/** The index of the first word that is neither an option nor the value of one. */
export function firstOperand(args: string[], takeValues: string[]): number {
  let index = 0;
  while (args[index]?.startsWith("-")) index += takeValues.includes(args[index] ?? "") ? 2 : 1;
  return index;
}

function* launchedBy({ program, args }: Invocation): Generator<string[]> {
  if (program === "find") {
    for (const [index, word] of args.entries()) {
      if (!/^-(exec|ok)(dir)?$/.test(word)) continue;
      let end = index + 1;
      while (end < args.length && args[end] !== ";" && args[end] !== "+") end += 1;
      yield args.slice(index + 1, end);
    }
  }
  const options = launchers.get(program);
  // `command -v curl` only looks the name up.
  if (!options || (program === "command" && /^-p?[vV]/.test(args[0] ?? ""))) return;
  yield args.slice(firstOperand(args, options) + (program === "timeout" ? 1 : 0));
}

function scriptsOf({ program, args, input }: Invocation): string[] {
  if (program === "eval") return [args.join(" ")];
  if (program === "trap") return args.slice(0, 1);
  if (!shells.test(program)) return [];
  const flag = args.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word));
  if (flag >= 0)
    return args
      .slice(flag + 1)
      .filter((word) => !word.startsWith("-"))
      .slice(0, 1);
  // With a script file named, the input is that script's data.
  return args.includes("-s") || firstOperand(args, ["-o"]) >= args.length ? input : [];
}

function indexOrEnd(words: string[], test: (word: string) => boolean): number {
  const index = words.findIndex(test);
  return index < 0 ? words.length : index;
}
