import { layoutOf, markOf, writableFolders } from "../../seatbelt/layout.js";
import { planLaunch } from "../../seatbelt/plan.js";
import { encodeFields, encodeJob } from "../job-message.js";
import type { Config } from "../protocol.js";
import type { Backend } from "../sandbox.js";
import { Box } from "./box.js";
import { resolvePaths } from "./real-paths.js";
import { Waiter } from "./waiter.js";

/** What tests replace, from an entry point of their own. No setting or variable reaches these. */
export interface MacosParts {
  plan?: typeof planLaunch;
  waiterScript?: string;
}

/**
 * One waiter and one sandbox-exec for each run. Nothing is started ahead, since a profile is fixed when it is applied.
 */
export function createMacosBackend({ instance, launcher, runtimes }: Config, parts: MacosParts = {}): Backend {
  const kit = `${instance.home}/kit`;
  const { plan = planLaunch, waiterScript = `${kit}/waiter.py` } = parts;
  const python = [launcher, "-I", "-S", "-B", "-X", "utf8"];

  return {
    async acquire(job) {
      const runtime = runtimes[job.profile];
      if (!runtime) throw new Error(`there is no profile named ${job.profile}`);
      const { directory, inputs } = job;
      const layout = layoutOf(directory, kit);
      const command = [...python, `${kit}/enter.py`];
      const { file, args } = plan({ ...resolvePaths(runtime.readOnly), kit, directory, inputs, command });
      const launch = encodeFields({
        argv: [file, ...args],
        mark: [markOf(directory)],
        directory: [directory],
        workspace: [layout.workspace],
        writable: writableFolders(layout),
      });
      const briefing = Buffer.concat([launch, encodeJob(job)]);
      return Box.open(job, layout, (mode) => new Waiter([...python, waiterScript, mode], briefing));
    },
    prepare: () => Promise.reject(new Error("only Linux has the warm path")),
    close: async () => {},
  };
}
