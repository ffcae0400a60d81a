import { afterAll, describe, expect, test } from "vitest";
import { openLab } from "../../conformance/lab.js";
import { guarantees, judge } from "../../conformance/suite.js";
import { loadSettings } from "../../src/host/settings/load.js";
import { readRuntime } from "../../src/host/setup/runtime.js";
import { runtimeEnv } from "../support/service.js";
import { exemptionOf, thisHost } from "./may-skip.js";

const { python, runtime_dir } = loadSettings({ flags: {}, env: runtimeEnv });

export function labWith(settings, command = undefined) {
  return openLab({
    python: python ?? readRuntime(runtime_dir).python,
    settings: { python, runtime_dir, ...settings },
    command,
  });
}

/** The same probes as `fumehood conformance`, a test each. One that skips fails, unless may-skip.ts lists it. */
export async function testProbes(settings, wanted = /./) {
  if (settings.warm && process.platform !== "linux") return void test.skip("only Linux has the warm path");
  const lab = await labWith(settings);
  afterAll(() => lab.close());
  for (const { name, probes } of guarantees.filter(({ name }) => wanted.test(name))) {
    describe(name, () => {
      test.for(probes)("$id: $promise", async (probe, { skip }) => {
        const { verdict, reason } = await judge(probe, lab);
        const exemption = exemptionOf(probe, { ...thisHost, warm: lab.warm, hasOwnKernel: lab.hasOwnKernel });
        if (verdict === "skipped" && exemption) skip(`${exemption} (${reason})`);
        expect({ verdict, reason }).toEqual({ verdict: "passed", reason: null });
      });
    });
  }
}
