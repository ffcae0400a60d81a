import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import type { Started } from "../supervisor/backend.js";
import { encodeFrame } from "../supervisor/channel.js";
import { removeTree } from "../supervisor/clean-up.js";
import { Init } from "../supervisor/init.js";
import { bind, inputMounts, layout, type Mount, privateMounts, sharedMounts } from "../supervisor/mounts.js";
import { Pool } from "../supervisor/pool.js";
import type { RuntimeSpec, SandboxSpec } from "../supervisor/protocol.js";
import { Launch } from "./launch.js";
import type { Launcher } from "./launcher.js";

/** An empty folder of the kit, on which a session's files are shown for init to copy. */
const BASE = `${layout.kit}/base`;
const ENTRY = `import sys; sys.path.append("${layout.kit}/"); from _fumehood_init import cold; cold.main()`;

/** The cold path: a bubblewrap and a new interpreter for each sandbox. Its init has no capabilities at any time. */
export class ColdSource {
  readonly #launcher: Launcher;
  readonly #runtime: RuntimeSpec;
  readonly #launches = new Set<Launch>();
  readonly #pool: Pool<{ init: Init; directory: string }>;

  constructor(launcher: Launcher, runtime: RuntimeSpec) {
    this.#launcher = launcher;
    this.#runtime = runtime;
    this.#pool = new Pool(
      1,
      () => this.#startAhead(),
      ({ init, directory }) => init.dispose().finally(() => removeTree(directory)),
    );
  }

  /** bubblewrap fixes its mounts when it starts, so only a sandbox that needs none of its own can be started ahead. */
  async start({ directory, diskBytes, base, lasting, files }: SandboxSpec): Promise<Started> {
    const own = [...inputMounts(directory, files.inputs), ...(base ? [bind(base.path, BASE)] : [])];
    const isUsual = own.length === 0 && !lasting && diskBytes === this.#runtime.limits.diskBytes;
    const spare = isUsual && (await this.#takeSpare(directory));
    const init = spare || (await this.#launch(directory, diskBytes, base?.bytes ?? lasting?.sessionBytes, own));
    return { init, warm: false, mounts: [], base: base && BASE, mountsFor: refuseInputs };
  }

  async close(): Promise<void> {
    const launches = [...this.#launches];
    const closing = this.#pool.close();
    for (const launch of launches) launch.kill();
    await Promise.all([closing, ...launches.map((launch) => launch.ended)]);
  }

  async #takeSpare(wanted: string): Promise<Init | null> {
    const { init, directory } = await this.#pool.take();
    try {
      // A mount follows its folder through a rename, so the spare's folder becomes the wanted one.
      for (const name of readdirSync(wanted)) renameSync(`${wanted}/${name}`, `${directory}/${name}`);
      renameSync(directory, wanted);
      return init;
    } catch (error) {
      await init.dispose().finally(() => removeTree(directory));
      // The runs folder may be a mount of its own.
      if ((error as NodeJS.ErrnoException).code === "EXDEV") return null;
      throw error;
    }
  }

  async #startAhead(): Promise<{ init: Init; directory: string }> {
    const directory = `${this.#launcher.config.instance.home}/spare-${randomUUID()}`;
    mkdirSync(directory);
    try {
      chmodSync(directory, 0o755);
      return { init: await this.#launch(directory, this.#runtime.limits.diskBytes), directory };
    } catch (error) {
      await removeTree(directory);
      throw error;
    }
  }

  #launch(directory: string, diskBytes: number, baseBytes = 0, own: Mount[] = []): Promise<Init> {
    const { config, plan, filters, settings, createMeter } = this.#launcher;
    const { launcher, readOnly, nodeModules, limits } = this.#runtime;
    const mounts = [
      ...privateMounts(readOnly, diskBytes, baseBytes),
      ...sharedMounts(readOnly, `${config.instance.home}/kit`, nodeModules),
      bind(directory, layout.program),
      ...own,
    ];
    const command = [launcher, "-I", "-S", "-B", "-c", ENTRY];
    const env = { LANG: "C.UTF-8" };
    const launch = new Launch(plan({ mounts, command, env, seccomp: filters.cold, isTemplate: false }));
    this.#launches.add(launch);
    void launch.ended.then(() => this.#launches.delete(launch));
    launch.stdin.write(encodeFrame(settings));
    return Init.attach({
      input: launch.stdin,
      output: launch.stdout,
      createMeter: () => createMeter(launch.ready(), limits),
      kill: () => launch.kill(),
      whenDead: () => launch.ended,
    });
  }
}

function refuseInputs(inputs: string[]): Mount[] {
  if (inputs.length > 0) throw new Error("a cold sandbox takes inputs only when it opens");
  return [];
}
