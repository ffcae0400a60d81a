import { availableParallelism } from "node:os";
import type { Limits } from "../contract/limits.js";
import type { RunResult } from "../contract/result.js";
import type { Core } from "./core.js";
import { fetches, type RunPlan } from "./plan.js";

const cores = availableParallelism();

export interface Budget extends AsyncDisposable {
  /** The run's limits, lowered to what its budgets have left. */
  limits: Limits;
  /** Charges what the run used. Without this call, nothing ran. */
  settle(result: RunResult, otherCpuMs?: number): Promise<RunResult>;
}

export async function reserveBudget(core: Core, { active, limits, profile, request }: RunPlan): Promise<Budget> {
  const wanted = { cpu_ms: limits.cpu_ms ?? limits.timeout_ms * cores, output_bytes: limits.output_bytes };
  const reservation = await core.accounts.reserve(active, wanted);
  const { cpu_ms, output_bytes } = reservation.allowance;
  const loweredCpu = cpu_ms < wanted.cpu_ms ? Math.min(cpu_ms, profile.ceilings.cpu_ms) : null;
  let settled: Promise<void> | undefined;
  // A request has gone out even if the run never starts, and a refund would make any number of them free.
  const charge = (result?: RunResult) => (settled ??= reservation.settle(result, { refundable: !fetches(request) }));
  return {
    limits: {
      ...limits,
      cpu_ms: loweredCpu ?? limits.cpu_ms,
      output_bytes: Math.min(output_bytes, wanted.output_bytes),
    },
    async settle(result, otherCpuMs = 0) {
      const { usage } = result;
      await charge(
        otherCpuMs ? { ...result, usage: { ...usage, cpu_ms: (usage.cpu_ms ?? 0) + Math.round(otherCpuMs) } } : result,
      );
      if (result.status !== "cpu_limit" || !loweredCpu) return result;
      const message = `The run used the ${loweredCpu} ms of CPU time that its budget had left; stop, and summarise for your user.`;
      await core.journal.write({ type: "budget", ...active.subject, message });
      return { ...result, message };
    },
    [Symbol.asyncDispose]: () => charge(),
  };
}
