import type { Backend } from "../supervisor/backend.js";
import { encodeFrame } from "../supervisor/channel.js";
import { Init } from "../supervisor/init.js";
import { Launch } from "../supervisor/macos/launch.js";
import { MacosMeter } from "../supervisor/macos/meter.js";
import { resolvePaths } from "../supervisor/macos/real-paths.js";
import type { Mount } from "../supervisor/mounts.js";
import type { Config } from "../supervisor/protocol.js";
import { layoutOf, markOf, writableFolders } from "./layout.js";
import { planLaunch } from "./plan.js";

const SET_UP_MS = 60_000;

/** What tests replace, from an entry point of their own. No setting or variable reaches these. */
export interface SeatbeltParts {
  plan?: typeof planLaunch;
  /** The interpreter's arguments that start init. The kit and a mode follow them. */
  initEntry?: string[];
}

/** One init for each sandbox. Nothing is started ahead, since a profile is fixed when it is applied. */
export function createSeatbeltBackend({ instance, runtimes }: Config, parts: SeatbeltParts = {}): Backend {
  const kit = `${instance.home}/kit`;
  const { plan = planLaunch, initEntry = entryOf("outside") } = parts;

  return {
    async start({ profile, directory, base, files: { inputs } }) {
      const runtime = runtimes[profile];
      if (!runtime) throw new Error(`there is no profile named ${profile}`);
      const python = [runtime.launcher, "-I", "-S", "-B", "-X", "utf8"];
      const layout = layoutOf(directory, kit);
      const writable = writableFolders(layout);
      const command = [...python, ...entryOf("enter"), kit];
      const { file, args } = plan({ ...resolvePaths(runtime.readOnly), kit, directory, inputs, command });
      const places = { directory: [directory], workspace: [layout.workspace], writable };
      const settings = encodeFrame({ argv: [file, ...args], mark: [markOf(directory)], ...places });
      const launch = new Launch([...python, ...initEntry, kit], settings);
      const sources = inputs.map((name) => `${directory}/inputs/${name}`);
      const timer = setTimeout(() => launch.kill(), SET_UP_MS);
      const init = await Init.attach({
        input: launch.input,
        output: launch.output,
        createMeter: async () => new MacosMeter(launch, writable, sources),
        kill: () => launch.kill(),
        whenDead: () => launch.ended,
      }).finally(() => clearTimeout(timer));
      return { init, warm: false, mounts: [], base: base?.path ?? null, mountsFor, writesInDirectory: true };
    },
    prepare: () => Promise.reject(new Error("only Linux has the warm path")),
    release: async () => {},
    close: async () => {},
  };
}

/** Calls a module of init/darwin. The next two arguments are the kit, and the argument of its `main`. */
function entryOf(name: string): string[] {
  const load = `import sys; sys.path.append(sys.argv[1]); from _fumehood_init.darwin import ${name}`;
  return ["-c", `${load}; ${name}.main(sys.argv[2])`];
}

function mountsFor(inputs: string[]): Mount[] {
  if (inputs.length > 0) throw new Error("a Seatbelt sandbox takes inputs only when it opens");
  return [];
}
