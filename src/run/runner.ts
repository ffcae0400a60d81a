import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Logger } from "pino";
import { removeTree } from "../../supervisor/clean-up.js";
import { Refusal } from "../contract/errors.js";
import { defaultCapacity, measureResources } from "../host/capacity.js";
import { prepareHost } from "../host/host.js";
import { type Platform, platformOf } from "../host/platform.js";
import { SettingsError } from "../host/settings/error.js";
import type { Settings } from "../host/settings/settings.js";
import { packageRoot } from "../package.js";
import { Line } from "../policy/line.js";
import { runJob } from "./pipeline.js";
import { Readiness } from "./readiness.js";
import { resolveRequest } from "./resolve.js";
import type { Runner } from "./types.js";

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
  const queue = new Line({
    slots: concurrency,
    weight: settings.memory_budget_mb ?? capacity.memoryMb,
    waiting: settings.queue,
    busy: ({ running, waiting }) => `This host is busy: ${running} running and ${waiting} waiting. Try again shortly.`,
  });
  // A load balancer sends a cancellation to the node that the id names.
  const idPrefix = `run_${settings.node_name ? `${settings.node_name}_` : ""}${host.instance.id}`;
  const newRunId = (): string => `${idPrefix}${randomUUID().replaceAll("-", "").slice(-20)}`;
  const readiness = new Readiness({ host, settings, log, supervisorEntry, newRunId });
  await readiness.check();
  const running = new Set<Promise<unknown>>();
  let closing: Promise<void> | undefined;

  function requireSandbox() {
    const { problem, supervisor } = readiness.current();
    if (closing) throw new Refusal("unavailable", "The service is shutting down.");
    if (problem !== null || !supervisor) throw new Refusal("unavailable", `${problem}`);
    return supervisor;
  }

  return {
    profiles: host.profiles,
    checkouts: { home: host.instance.home, owner: host.sandboxUid, removeTree },
    newRunId,
    resolve(request) {
      requireSandbox();
      return resolveRequest(request, host.profiles);
    },
    refuseIfBusy: (limits, caller) => queue.refuseIfFull({ caller, weight: limits.memory_mb }),
    async run(job) {
      const run = runJob(job, { host, queue, supervisor: requireSandbox(), mayRunWarm: readiness.warm.enabled });
      running.add(run);
      const result = await run.finally(() => running.delete(run));
      // A sandbox that could not even start may mean that the host has changed. If so, that is the answer.
      if (result.status === "sandbox_error" && result.usage.wall_ms === null && !closing) {
        await readiness.check();
        requireSandbox();
      }
      return result;
    },
    state() {
      const { problem, supervisor } = readiness.current();
      return {
        problem,
        backend: platform.backend,
        memory: host.instance.cgroups ? "cgroup" : "watchdog",
        cgroups: host.cgroups,
        warm: readiness.warm,
        running: queue.running,
        queued: queue.waiting,
        concurrency,
        supervisorPid: supervisor?.pid ?? null,
        supervisorRestarts: supervisor?.restarts ?? 0,
      };
    },
    close() {
      closing ??= readiness
        .close()
        .then(() => Promise.allSettled(running))
        .then(() => host.close());
      return closing;
    },
  };
}
