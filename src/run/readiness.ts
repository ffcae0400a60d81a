import type { Logger } from "pino";
import type { Config } from "../../supervisor/protocol.js";
import { Refusal } from "../contract/errors.js";
import type { Host } from "../host/host.js";
import type { Settings } from "../host/settings/settings.js";
import type { RunnerState } from "../host/state.js";
import { Line } from "../policy/line.js";
import { runJob } from "./pipeline.js";
import { templatesOf } from "./program.js";
import { toJobLimits } from "./resolve.js";
import { Supervisor } from "./supervisor.js";

const RECHECK_MS = 3000;

interface Parts {
  host: Host;
  settings: Settings;
  log: Logger;
  supervisorEntry: string;
  newRunId(): string;
}

/** Knows whether programs can run, cold and warm, from having run one. A host that is mended is noticed. */
export class Readiness {
  warm: RunnerState["warm"] = { enabled: false, reason: "there is no working sandbox" };
  readonly #parts: Parts;
  #problem: string | null = null;
  #supervisor: Supervisor | undefined;
  #checking: Promise<void> | undefined;
  #checkedAt = 0;
  #closed = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  current(): { problem: string | null; supervisor: Supervisor | undefined } {
    if (this.#problem !== null && performance.now() - this.#checkedAt > RECHECK_MS) void this.check();
    return { problem: this.#problem, supervisor: this.#supervisor };
  }

  check(): Promise<void> {
    if (this.#closed) return Promise.resolve();
    this.#checking ??= this.#tryARun()
      .then(
        () => null,
        (error: Error) =>
          error instanceof Refusal
            ? error.message
            : `There is no working sandbox: ${error.message.replace(/\.$/, "")}. Run \`fumehood doctor\` on the host.`,
      )
      .then((problem) => {
        this.#problem = problem;
        this.#checkedAt = performance.now();
        this.#checking = undefined;
      });
    return this.#checking;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#checking;
    await this.#supervisor?.close();
  }

  async #tryARun(): Promise<void> {
    const { host, newRunId } = this.#parts;
    this.#supervisor ??= await this.#startSupervisor();
    const supervisor = this.#supervisor;
    const warming = this.warm.enabled ? undefined : this.#tryWarm(supervisor);
    // A disk of its own size keeps this from starting a pool of cold sandboxes that may never be used.
    const limits = { disk_mb: 1 };
    const request = {
      language: "python" as const,
      command: ["/bin/sh", "-c", "echo ready"],
      args: [],
      env: {},
      limits,
    };
    const queue = new Line({ slots: 1, waiting: 0, busy: () => "A trial is under way." });
    const restarts = supervisor.restarts;
    const result = await runJob(
      { id: newRunId(), request, inputs: [] },
      { host, queue, supervisor, mayRunWarm: false },
    );
    await warming;
    // A supervisor that was killed during the trial says nothing about the host.
    const interrupted =
      this.#checkedAt > 0 && this.#problem === null && (supervisor.pid === null || supervisor.restarts > restarts);
    if (result.status !== "ok" && !interrupted)
      throw new Error(/\((.*)\); this/s.exec(`${result.message}`)?.[1] ?? `${result.message}`);
  }

  async #startSupervisor(): Promise<Supervisor> {
    const { host, log, supervisorEntry } = this.#parts;
    const supervisor = new Supervisor(supervisorEntry, await configure(host), log);
    supervisor.onRestart = () => this.#preload(supervisor);
    return supervisor;
  }

  async #tryWarm(supervisor: Supervisor): Promise<void> {
    const { host, settings } = this.#parts;
    let reason: string | null;
    if (host.platform.backend !== "bwrap") reason = "only Linux has the warm path";
    else if (!settings.warm) reason = "the warm setting is off";
    else reason = await supervisor.prepare("python", "bare");
    this.warm = reason === null ? { enabled: true } : { enabled: false, reason };
    this.#preload(supervisor);
  }

  /** Not awaited: a request that comes first waits for the same template. */
  #preload(supervisor: Supervisor): void {
    const { host, settings } = this.#parts;
    if (!this.warm.enabled) return;
    for (const { name, warm, traits } of host.profiles.values()) {
      if (!warm || !settings.preload.includes(name)) continue;
      void supervisor.prepare(name, traits.prestart ? "started" : "bare");
      if (traits.stack) void supervisor.prepare(name, "stack");
    }
  }
}

async function configure({ platform, instance, kit, profiles, sandboxUid }: Host): Promise<Config> {
  const launcher = profiles.get("python")?.executable;
  if (!launcher)
    throw new Error("the Python environment is not set up; run `fumehood setup`, then start the service again");
  const layout = platform.layoutOf(instance.runs, kit);
  const runtimes = [...profiles.values()].map((profile) => [
    profile.name,
    {
      readOnly: profile.readOnly,
      limits: toJobLimits(profile.limits),
      templates: templatesOf(profile, launcher, layout),
    },
  ]);
  return { instance, launcher, runtimes: Object.fromEntries(runtimes), ...(await platform.findTools(sandboxUid)) };
}
