import type { Contents } from "./contents.js";
import { looksExecutable, SandboxDirectory } from "./directory.js";
import type { Job } from "./plan.js";
import { toStepLimits } from "./resolve.js";
import type { Runner } from "./runner.js";
import { Sandbox } from "./sandbox.js";

/** Writes a run's files to a new directory, and opens a sandbox on them. */
export async function stage(runner: Runner, { profile, limits }: Job, contents: Contents): Promise<Sandbox> {
  const { program, inputs, folders, base } = contents;
  const supervisor = runner.requireSupervisor();
  const directory = new SandboxDirectory(contents.directory);
  const copies = contents.copies.map(({ name, bytes }, index) => ({ from: `copies/${index}`, name, bytes }));
  try {
    await directory.add([
      ...(program.source ? [program.source] : []),
      ...contents.besideProgram,
      ...inputs.map((input) => ({ ...input, name: `inputs/${input.name}` })),
      ...copies.map(({ from, bytes }) => ({ name: from, bytes })),
    ]);
  } catch (error) {
    await directory.remove();
    throw error;
  }
  return new Sandbox(supervisor, directory, {
    profile: profile.name,
    template: runner.abilities().warm.enabled ? program.template : null,
    diskBytes: toStepLimits(limits).diskBytes,
    base,
    files: {
      folders,
      inputs: inputs.map(({ name }) => name),
      copies: copies.map(({ from, name, bytes }) => ({ from, name, executable: looksExecutable(bytes) })),
    },
  });
}
