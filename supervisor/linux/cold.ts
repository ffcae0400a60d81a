import { randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { layout } from "../../bwrap/layout.js";
import { removeTree } from "../clean-up.js";
import type { Job, RuntimeSpec } from "../protocol.js";
import { Box } from "./box.js";
import { Launch } from "./launch.js";
import { Pool } from "./pool.js";
import type { Site } from "./site.js";

/** The cold path: a bubblewrap and a new interpreter for each run. */
export class ColdSource {
  readonly #site: Site;
  readonly #runtime: RuntimeSpec;
  readonly #launches = new Set<Launch>();
  readonly #pool: Pool<{ box: Box; directory: string }>;

  constructor(site: Site, runtime: RuntimeSpec) {
    this.#site = site;
    this.#runtime = runtime;
    this.#pool = new Pool(
      1,
      () => this.#startAhead(),
      ({ box, directory }) => box.dispose().finally(() => removeTree(directory)),
    );
  }

  /** bubblewrap fixes its mounts when it starts, so only a job that needs none of its own takes one started ahead. */
  async take(job: Job): Promise<Box> {
    if (job.inputs.length > 0 || job.limits.diskBytes !== this.#runtime.limits.diskBytes) {
      return this.#start(job.directory, job.inputs, job.limits.diskBytes);
    }
    const { box, directory } = await this.#pool.take();
    try {
      // A mount follows its folder through a rename, so the sandbox's folder becomes the run's.
      for (const name of readdirSync(job.directory)) renameSync(`${job.directory}/${name}`, `${directory}/${name}`);
      renameSync(directory, job.directory);
      return box;
    } catch (error) {
      await box.dispose().finally(() => removeTree(directory));
      // The runs folder may be a mount of its own.
      if ((error as NodeJS.ErrnoException).code === "EXDEV")
        return this.#start(job.directory, [], job.limits.diskBytes);
      throw error;
    }
  }

  async close(): Promise<void> {
    const launches = [...this.#launches];
    const closing = this.#pool.close();
    for (const launch of launches) launch.kill();
    await Promise.all([closing, ...launches.map((launch) => launch.ended)]);
  }

  async #startAhead(): Promise<{ box: Box; directory: string }> {
    const directory = `${this.#site.config.instance.home}/spare-${randomUUID()}`;
    mkdirSync(directory);
    try {
      chmodSync(directory, 0o755);
      return { box: await this.#start(directory, [], this.#runtime.limits.diskBytes), directory };
    } catch (error) {
      await removeTree(directory);
      throw error;
    }
  }

  async #start(directory: string, inputs: string[], diskBytes: number): Promise<Box> {
    const { config, plan, filters, createMeter } = this.#site;
    const command = [config.launcher, "-I", "-S", "-B", `${layout.kit}/cold.py`];
    const kit = `${config.instance.home}/kit`;
    const env = { LANG: "C.UTF-8" };
    const launch = new Launch(
      plan(
        { readOnly: this.#runtime.readOnly, kit, directory, inputs, diskBytes, command, env },
        { seccomp: filters.cold, isTemplate: false },
      ),
    );
    this.#launches.add(launch);
    void launch.ended.then(() => this.#launches.delete(launch));
    return Box.attach(await launch.ready, false, createMeter, this.#runtime.limits);
  }
}
