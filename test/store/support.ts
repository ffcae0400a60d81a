import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { openDatabase } from "../../src/store/database.js";
import { tempDir } from "../support/temp.js";

/** A database that is closed when the current test ends. */
export async function tempDatabase(stateDir = tempDir()) {
  const database = await openDatabase(stateDir);
  onTestFinished(database.close);
  return database;
}

/** A process that has taken a lock, and is stopped. */
export async function startStuck(kind: "holder" | "file" | "database", path: string) {
  const stuck = startFixture(new URL("fixtures/stuck.mjs", import.meta.url), kind, path);
  await stuck.started;
  stuck.child.kill("SIGSTOP");
  return stuck;
}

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
