import type { Logger } from "pino";
import type { Config } from "../../supervisor/protocol.js";
import { Refusal } from "../contract/errors.js";
import type { Host } from "../host/host.js";
import { withCompilers } from "../host/profiles/replace.js";
import type { Settings } from "../host/settings/settings.js";
import type { Ability } from "../host/state.js";
import { templatesOf } from "./program.js";
import { toStepLimits } from "./resolve.js";
import type { Runner } from "./runner.js";
import { Supervisor } from "./supervisor.js";
import { problemOf, tryOverlay, tryProgram } from "./trial.js";

const RECHECK_MS = 3000;
export const DISK_FULL =
  "The disk of the service's state directory is full, so nothing can run. Delete sessions, or free room.";

interface Parts {
  runner: Runner;
  settings: Settings;
  log: Logger;
  supervisorEntry: string;
}

/** Knows whether programs can run, cold and warm, from having run one. A host that is mended is noticed. */
export class Readiness {
  warm: Ability = { enabled: false, reason: "there is no working sandbox" };
  overlay: Ability = this.warm;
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

  /** Call when the host's profiles have changed. */
  useProfiles(): void {
    this.#supervisor?.useRuntimes(runtimesOf(this.#parts.runner.host));
    if (this.#supervisor) this.#preload(this.#supervisor);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#checking;
    await this.#supervisor?.close();
  }

  async #tryARun(): Promise<void> {
    if (!this.#parts.runner.host.provideKit()) throw new Refusal("unavailable", DISK_FULL);
    this.#supervisor ??= await this.#startSupervisor();
    const supervisor = this.#supervisor;
    // Trials run whatever the last check found.
    const runner = { ...this.#parts.runner, requireSupervisor: () => supervisor };
    const restarts = supervisor.restarts;
    // A disk of its own size keeps this from starting a pool of cold sandboxes that may never be used.
    const request = { command: ["/bin/sh", "-c", "echo ready"], limits: { disk_mb: 1 } };
    const [outcome] = await Promise.all([
      tryProgram(runner, request, { cold: true }),
      this.warm.enabled || this.#tryWarm(runner, supervisor),
    ]);
    // A supervisor that was killed during the trial says nothing about the host.
    const interrupted =
      this.#checkedAt > 0 && this.#problem === null && (supervisor.pid === null || supervisor.restarts > restarts);
    if (outcome.status !== "ok" && !interrupted) throw new Error(problemOf(outcome));
  }

  async #startSupervisor(): Promise<Supervisor> {
    const { runner, log, supervisorEntry } = this.#parts;
    const { instance, platform, sandboxUid } = runner.host;
    const config = { instance, runtimes: runtimesOf(runner.host), ...(await platform.findTools(sandboxUid)) };
    const supervisor = new Supervisor(supervisorEntry, config, log);
    supervisor.onRestart = () => this.#preload(supervisor);
    return supervisor;
  }

  async #tryWarm(runner: Runner, supervisor: Supervisor): Promise<void> {
    this.warm = await abilityFrom(async () => {
      if (!this.#parts.settings.warm) throw new Error("the warm setting is off");
      await supervisor.ask({ type: "prepare", profile: `${runner.profiles.get("python")?.runtime}`, template: "bare" });
    });
    this.overlay = await abilityFrom(async () => {
      if (!this.warm.enabled) throw new Error("only a warm sandbox can mount an overlay");
      const outcome = await tryOverlay(runner);
      if (outcome.status !== "ok")
        throw new Error(`an overlay needs Linux 6.6, and failed here: ${problemOf(outcome)}`);
    });
    this.#preload(supervisor);
  }

  /** Not awaited: a request that comes first waits for the same template. */
  #preload(supervisor: Supervisor): void {
    const { runner, settings, log } = this.#parts;
    for (const { name, runtime, warm, traits, compiler } of runner.profiles.values()) {
      if (!settings.preload.includes(name)) continue;
      compiler?.prepare().catch((error: Error) => log.warn(error.message));
      if (!warm || !this.warm.enabled) continue;
      supervisor.tell({ type: "prepare", profile: runtime, template: traits.prestart ? "started" : "bare" });
      if (traits.stack) supervisor.tell({ type: "prepare", profile: runtime, template: "stack" });
    }
  }
}

function abilityFrom(trial: () => Promise<void>): Promise<Ability> {
  return trial().then(
    () => ({ enabled: true }),
    (error: Error) => ({ enabled: false, reason: error.message }),
  );
}

function runtimesOf({ platform, instance, kit, profiles }: Host): Config["runtimes"] {
  const launcher = profiles.get("python")?.executable;
  if (!launcher)
    throw new Error("the Python environment is not set up; run `fumehood setup`, then start the service again");
  const layout = platform.layoutOf(instance.runs, kit);
  const runtimes = withCompilers(profiles).map((profile) => {
    const { runtime, readOnly, nodeModules, limits } = profile;
    return [
      runtime,
      {
        launcher,
        readOnly,
        nodeModules,
        limits: toStepLimits(limits),
        templates: templatesOf(profile, launcher, layout),
      },
    ];
  });
  return Object.fromEntries(runtimes);
}
