import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

/** Starts a fixture, which imports the compiled modules, and collects the lines that it prints. */
export function startFixture(fixture: URL, ...args: string[]) {
  return follow(spawn(process.execPath, [fileURLToPath(fixture), ...args], { stdio: ["pipe", "pipe", "inherit"] }));
}

export function follow(child: ChildProcess) {
  const lines: string[] = [];
  const reader = createInterface({ input: child.stdout as NodeJS.ReadableStream });
  reader.on("line", (line) => lines.push(line));
  const started = once(reader, "line");
  const exited = once(child, "close").then(([code]) => code as number | null);
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(async () => void (await kill()));
  return { child, lines, started, exited, kill };
}
