import { layout, writableFolders } from "../../bwrap/layout.js";
import { encodeFields } from "../job-message.js";
import type { RuntimeSpec, TemplateSpec } from "../protocol.js";
import { Box } from "./box.js";
import { Launch } from "./launch.js";
import { Pool } from "./pool.js";
import { childrenOf, pidsOf } from "./proc.js";
import type { Site } from "./site.js";

const SPARES = 2;
/** A template that takes this long over a fork is frozen. */
const FORK_MS = 10_000;

/** An interpreter under bubblewrap that forks sandboxes, and never sees a job. When it dies, they die with it. */
export class Template {
  readonly ready: Promise<void>;
  readonly ended: Promise<string>;
  readonly #launch: Launch;
  readonly #pool: Pool<{ box: Box }>;
  readonly #forks: { resolve: (innerPid: number) => void; reject: (error: Error) => void }[] = [];

  constructor(site: Site, runtime: RuntimeSpec, spec: TemplateSpec) {
    this.#launch = launchTemplate(site, runtime, spec);
    this.#launch.onLine = (line) => {
      const fork = this.#forks.shift();
      if (line.startsWith("forked ")) fork?.resolve(Number(line.slice(7)));
      else fork?.reject(new Error(line));
    };
    this.#pool = new Pool(
      spec.prestart.length > 0 ? 1 : SPARES,
      async () => ({ box: await Box.attach(await this.#fork(), true, site.createMeter) }),
      ({ box }) => box.dispose(),
    );
    this.ended = this.#launch.ended.then(async (complaint) => {
      for (const { reject } of this.#forks.splice(0)) reject(new Error(complaint));
      await this.#pool.close();
      return complaint;
    });
    // One sandbox is made and thrown away, since only a fork shows whether the host allows nested namespaces.
    this.ready = this.#launch.ready.then(async () => (await this.take()).dispose());
  }

  async take(): Promise<Box> {
    return (await this.#pool.take()).box;
  }

  async close(): Promise<void> {
    this.#launch.kill();
    await this.ended;
  }

  /** Gives the host pid of a new sandbox's init. */
  async #fork(): Promise<number> {
    const template = await this.#launch.ready;
    const timer = setTimeout(() => this.#launch.kill(), FORK_MS);
    const innerPid = await new Promise<number>((resolve, reject) => {
      if (!this.#launch.running) return reject(new Error("the template has ended"));
      this.#forks.push({ resolve, reject });
      this.#launch.write("f");
    }).finally(() => clearTimeout(timer));
    const init = childrenOf(template).findLast((pid) => pidsOf(pid).at(-2) === innerPid);
    if (!init) throw new Error("the sandbox died while it was set up");
    return init;
  }
}

function launchTemplate({ config, plan, seccomp }: Site, runtime: RuntimeSpec, spec: TemplateSpec): Launch {
  const { readOnly, limits } = runtime;
  const command = [...spec.interpreter, `${layout.kit}/template.py`];
  const kit = `${config.instance.home}/kit`;
  // The template is shown every run's directory. A fork covers that with its own run's before the program starts.
  const confinement = { readOnly, kit, directory: config.instance.runs, inputs: [], diskBytes: limits.diskBytes };
  const launch = new Launch(plan({ ...confinement, command, env: spec.env }, null));
  const fields = {
    seccomp: [Buffer.from(seccomp).toString("hex")],
    writable: writableFolders,
    covered: readOnly.filter((path) => writableFolders.some((folder) => path.startsWith(`${folder}/`))),
    disk: [limits.diskBytes],
    preload: spec.preload,
    prestart: spec.prestart,
  };
  launch.write(encodeFields(fields));
  return launch;
}
