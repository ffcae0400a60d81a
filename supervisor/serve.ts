import { existsSync } from "node:fs";
import { removeInstance, removeTree } from "./clean-up.js";
import type { Command, Config, Job, Report } from "./protocol.js";
import { Run } from "./run.js";
import type { Backend } from "./sandbox.js";

/** How long the service has to remove a finished run's directory before the supervisor does. */
const SERVICE_GRACE_MS = 500;

interface Entry {
  run: Run;
  directory: string;
  fallback?: NodeJS.Timeout;
}

/** Obeys the service until the control pipe closes; then kills everything, cleans up and exits. */
export function serve(createBackend: (config: Config, warn: (message: string) => void) => Backend): void {
  const runs = new Map<string, Entry>();
  const warn = (message: string): void => send({ type: "warning", message });
  let state: { config: Config; backend: Backend } | undefined;

  process.on("message", (command: Command) => {
    if (command.type === "configure") state = { config: command.config, backend: createBackend(command.config, warn) };
    else if (command.type === "ping") send({ type: "pong" });
    else if (command.type === "cancel") runs.get(command.id)?.run.stop("cancelled");
    else if (command.type === "release") void release(command.id);
    else if (!state) throw new Error("The supervisor was not configured.");
    else if (command.type === "run") void start(command.job, state.backend);
    else void prepare(command, state.backend);
  });
  const end = (): void => void shutDown().finally(() => process.exit(0));
  // The service may have died while this process was starting.
  if (process.connected) process.once("disconnect", end);
  else setImmediate(end);

  async function start(job: Job, backend: Backend): Promise<void> {
    const entry: Entry = { run: new Run(job, backend, send), directory: job.directory };
    runs.set(job.id, entry);
    const outcome = await entry.run.outcome;
    send({ type: "ended", id: job.id, outcome });
    // Where the workspace lies inside the directory, the service still has to collect from it.
    if (outcome.workspace?.startsWith(job.directory)) return;
    entry.fallback = setTimeout(() => removeTree(job.directory).catch(report), SERVICE_GRACE_MS);
  }

  async function release(id: string): Promise<void> {
    const entry = runs.get(id);
    if (!entry) return;
    clearTimeout(entry.fallback);
    await entry.run.dispose().catch(report);
    if (existsSync(entry.directory)) await removeTree(entry.directory).catch(report);
    runs.delete(id);
  }

  async function prepare({ id, profile, template }: Command & { type: "prepare" }, backend: Backend): Promise<void> {
    const problem = await backend.prepare(profile, template).then(
      () => null,
      (error: Error) => error.message,
    );
    send({ type: "prepared", id, problem });
  }

  async function shutDown(): Promise<void> {
    if (!state) return;
    for (const { run } of runs.values()) run.stop("cancelled");
    const ending = [...runs.values()].map(({ run }) => run.outcome.then(() => run.dispose()));
    await Promise.allSettled([...ending, state.backend.close()]);
    await removeInstance(state.config.instance);
  }

  function report(error: Error): void {
    warn(`Clean-up failed: ${error.message}`);
  }
}

/** Never blocks and never throws: messages queue while the service is stopped, and are dropped once it is gone. */
function send(report: Report): void {
  if (process.connected) process.send?.(report, undefined, undefined, () => {});
}
