import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Logger } from "pino";
import { Refusal } from "../contract/errors.js";
import { defaultCapacity, measureResources } from "../host/capacity.js";
import { type Host, prepareHost } from "../host/host.js";
import { type Platform, platformOf } from "../host/platform.js";
import { replaceProfiles } from "../host/profiles/replace.js";
import { SettingsError } from "../host/settings/error.js";
import type { Settings } from "../host/settings/settings.js";
import type { RunnerState } from "../host/state.js";
import { packageRoot } from "../package.js";
import { Line } from "../policy/line.js";
import { hasRoom } from "../store/room.js";
import { DISK_FULL, Readiness } from "./readiness.js";
import type { Supervisor } from "./supervisor.js";

/** What this host has for running programs. It has no opinion on who may run what. */
export interface Runner {
  readonly host: Host;
  readonly profiles: Host["profiles"];
  readonly isolation: Pick<RunnerState, "backend" | "memory">;
  /** Admits runs by slots and by their `memory_mb`. */
  readonly line: Line;
  /** Runs that are under way keep the profile that they were planned with. */
  useProfiles(profiles: Host["profiles"]): void;
  newRunId(): string;
  /** Throws a Refusal while no program can run. */
  requireSupervisor(): Supervisor;
  /** Tries the host again, and throws if no program can run. */
  recheck(): Promise<void>;
  abilities(): Pick<RunnerState, "warm" | "overlay">;
  state(): RunnerState;
  /** Kills what still runs, and leaves nothing behind. */
  close(): Promise<void>;
}

/** What tests replace. No setting reaches these. */
export interface RunnerParts {
  supervisorEntry?: string;
  platform?: Platform;
}

/** Starts the supervisor. A host with no working sandbox gives a runner whose `state().problem` says why. */
export async function createRunner(settings: Settings, log: Logger, parts: RunnerParts = {}): Promise<Runner> {
  const {
    supervisorEntry = join(packageRoot, "dist", "supervisor", "main.js"),
    platform = platformOf(process.platform),
  } = parts;
  const host = await prepareHost(settings, log, platform);
  const unknown = settings.preload.find((name) => name !== "python" && !host.profiles.has(name));
  if (unknown !== undefined) {
    await host.close();
    throw new SettingsError(`preload names "${unknown}", which is not a profile.`);
  }
  const capacity = defaultCapacity(measureResources());
  const concurrency = settings.concurrency ?? capacity.concurrency;
  const line = new Line({
    slots: concurrency,
    weight: settings.memory_budget_mb ?? capacity.memoryMb,
    waiting: settings.queue,
    busy: ({ running, waiting }) => `This host is busy: ${running} running and ${waiting} waiting. Try again shortly.`,
  });
  // A load balancer sends a cancellation to the node that the id names.
  const idPrefix = `run_${settings.node_name ? `${settings.node_name}_` : ""}${host.instance.id}`;
  let closing: Promise<void> | undefined;
  let room = { has: true, until: 0 };

  const runner: Runner = {
    host,
    profiles: host.profiles,
    isolation: { backend: platform.backend, memory: host.instance.cgroups ? "cgroup" : "watchdog" },
    line,
    useProfiles(profiles) {
      replaceProfiles(host.profiles, profiles);
      readiness.useProfiles();
    },
    newRunId: () => `${idPrefix}${randomUUID().replaceAll("-", "").slice(-20)}`,
    requireSupervisor() {
      const { problem, supervisor } = readiness.current();
      if (closing) throw new Refusal("unavailable", "The service is shutting down.");
      if (problem !== null || !supervisor) throw new Refusal("unavailable", `${problem}`);
      return supervisor;
    },
    async recheck() {
      await readiness.check();
      if (!closing) runner.requireSupervisor();
    },
    abilities: () => ({ warm: readiness.warm, overlay: readiness.overlay }),
    state() {
      const { problem, supervisor } = readiness.current();
      if (performance.now() > room.until)
        room = { has: hasRoom(host.instance.home, 64 * 1024), until: performance.now() + 1000 };
      return {
        problem: problem ?? (room.has ? null : DISK_FULL),
        ...runner.isolation,
        ...runner.abilities(),
        cgroups: host.cgroups,
        running: line.running,
        queued: line.waiting,
        concurrency,
        supervisorPid: supervisor?.pid ?? null,
        supervisorRestarts: supervisor?.restarts ?? 0,
      };
    },
    close: () => (closing ??= readiness.close().then(() => host.close())),
  };
  const readiness: Readiness = new Readiness({ runner, settings, log, supervisorEntry });
  await readiness.check();
  return runner;
}
