import type { Call } from "../contract/call.js";
import type { RunResult } from "../contract/result.js";
import type { RunRequest } from "../contract/run-request.js";
import { admit } from "../policy/admit.js";
import { gate } from "../policy/gate.js";
import { reserveBudget } from "./budget.js";
import { collect } from "./collect.js";
import { planContents } from "./contents.js";
import type { Core } from "./core.js";
import { declarationOf } from "./functions.js";
import { openInputs } from "./inputs.js";
import { gateRequestOf, planRun } from "./plan.js";
import { waitForSlot } from "./queue.js";
import { record } from "./record.js";
import { cancelledResult, toResult } from "./result.js";
import { stage } from "./stage.js";
import { supervise } from "./supervise.js";

/** The life of a run. Each stage is in the file of its name, and what a stage takes is released in reverse order. */
export function run(core: Core, request: RunRequest, call: Call): Promise<RunResult> {
  const { runner, store } = core;
  const id = runner.newRunId();
  return admit(core, call, { kind: "run", session: request.session, runId: id }, async (active) => {
    const plan = planRun(core, active, id, request);
    await gate(core, active, gateRequestOf(plan));
    await using turn = active.session && (await store.takeTurn(active.session.id, active.signal));
    using workspace = turn?.lendTo(id);
    await using budget = await reserveBudget(core, plan);
    await using inputs = await openInputs(core, active, request.inputs);
    const contents = await planContents(runner, plan, inputs.opened, workspace);
    contents.besideProgram.push(...declarationOf(request.functions, core.settings.function_calls));

    let result: RunResult;
    {
      using slot = await waitForSlot(runner, plan);
      await using sandbox = slot && (await stage(runner, plan, contents));
      if (sandbox) {
        const outcome = await supervise(core, sandbox, { ...plan, limits: budget.limits }, contents.program);
        const files = await collect(sandbox, outcome, contents, plan.limits, workspace);
        result = toResult(runner, { ...plan, limits: budget.limits }, { ...outcome, ...files });
      } else result = cancelledResult(runner, plan);
    }

    result = await budget.settle(result);
    result = (await workspace?.finish(result)) ?? result;
    return record(core, plan, result);
  });
}
