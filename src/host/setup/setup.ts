import type { Settings } from "../settings/settings.js";
import { alone } from "./alone.js";
import { findCjkFont, isRoot, missingPrograms, type Need } from "./host.js";
import { hasApt, installCommand, packagesFor } from "./packages.js";
import { currentRuntime } from "./ready.js";
import { type Runtime, readRuntime } from "./runtime.js";
import { type Context, SetupError, type SetupOptions } from "./types.js";

/** Installs whatever is missing. What does the installing loads only then, so that most starts are quick. */
export async function setUp(
  { runtime_dir: runtimeDir, python }: Pick<Settings, "runtime_dir" | "python">,
  options: SetupOptions,
): Promise<Runtime> {
  const context = { ...options, runtimeDir, apt: hasApt() };
  const isDone = () => !options.force && currentRuntime(runtimeDir, python) !== null;
  if (systemNeeds().length > 0 || !isDone()) {
    await alone(context, async () => {
      await provideSystemNeeds(context);
      if (!isDone()) await (await import("./install.js")).installRuntime(python, context);
    });
  }
  return readRuntime(runtimeDir) as Runtime;
}

function systemNeeds(): Need[] {
  return process.platform === "linux" && !findCjkFont() ? [...missingPrograms(), "font"] : missingPrograms();
}

async function provideSystemNeeds(context: Context): Promise<void> {
  if (systemNeeds().length === 0) return;
  const { installPackages } = await import("./system.js");
  await installPackages(packagesFor(context.apt, systemNeeds()), context);
  const left = systemNeeds();
  if (left.length === 0) return;
  const command = installCommand(context.apt, packagesFor(context.apt, left), isRoot());
  const programs = left.filter((need) => need !== "font");
  if (programs.length > 0) {
    throw new SetupError(`Sandboxes need ${programs.join(" and ")}. Run this and try again:\n  ${command}`);
  }
  context.say(`Charts will lack Chinese, Japanese and Korean glyphs until you run:\n  ${command}`);
}
