import { layout, writableFolders } from "../../bwrap/layout.js";
import { encodeFields } from "../job-message.js";
import type { RuntimeSpec, TemplateSpec } from "../protocol.js";
import { Box } from "./box.js";
import { Launch } from "./launch.js";
import { Pool } from "./pool.js";
import { childrenOf, killQuietly, pidsOf } from "./proc.js";
import type { Site } from "./site.js";

const SPARES = 2;
const FORK_MS = 10_000;

/** An interpreter under bubblewrap that forks sandboxes, and never sees a job. When it dies, they die with it. */
export class Template {
  readonly ready: Promise<void>;
  readonly ended: Promise<string>;
  readonly #launch: Launch;
  readonly #pool: Pool<{ box: Box }>;
  readonly #forks: { resolve: (innerPid: number) => void; reject: (error: Error) => void }[] = [];
  #unanswered = 0;

  constructor(site: Site, runtime: RuntimeSpec, spec: TemplateSpec) {
    this.#launch = launchTemplate(site, runtime, spec);
    this.#launch.onLine = (line) => void this.#hear(line);
    this.#pool = new Pool(
      spec.prestart.length > 0 ? 1 : SPARES,
      async (isAwaited) => ({
        box: await Box.attach(await this.#fork(isAwaited), true, site.createMeter, runtime.limits),
      }),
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

  /** Gives the host pid of a new sandbox's init. One that a job is waiting for skips its rehearsal. */
  async #fork(isAwaited: boolean): Promise<number> {
    const template = await this.#launch.ready;
    if (!this.#launch.running) throw new Error("the template has ended");
    let timer: NodeJS.Timeout | undefined;
    const innerPid = await new Promise<number>((resolve, reject) => {
      const fork = { resolve, reject };
      this.#forks.push(fork);
      this.#launch.write(isAwaited ? "!" : "f");
      timer = setTimeout(() => {
        this.#forks.splice(this.#forks.indexOf(fork), 1);
        reject(new Error("the template did not fork in time"));
        // One fork may just have been killed. When several go unanswered, the template is frozen.
        if (++this.#unanswered > 1) this.#launch.kill();
      }, FORK_MS);
    }).finally(() => clearTimeout(timer));
    const init = findFork(template, innerPid);
    if (!init) throw new Error("the sandbox died while it was set up");
    return init;
  }

  async #hear(line: string): Promise<void> {
    this.#unanswered = 0;
    const fork = this.#forks.shift();
    if (!line.startsWith("forked ")) return fork?.reject(new Error(line));
    if (fork) return fork.resolve(Number(line.slice(7)));
    const late = findFork(await this.#launch.ready, Number(line.slice(7)));
    if (late) killQuietly(late);
  }
}

function findFork(template: number, innerPid: number): number | undefined {
  // The kernel's list can skip a child when another is reaped during the read.
  for (let attempt = 0; attempt < 5; attempt++) {
    const pid = childrenOf(template).findLast((child) => pidsOf(child).at(-2) === innerPid);
    if (pid) return pid;
  }
  return undefined;
}

function launchTemplate({ config, plan, filters }: Site, runtime: RuntimeSpec, spec: TemplateSpec): Launch {
  const { readOnly, limits } = runtime;
  const command = [...spec.interpreter, `${layout.kit}/python/template.py`];
  const kit = `${config.instance.home}/kit`;
  // The template is shown every run's directory. A fork covers that with its own run's before the program starts.
  const confinement = { readOnly, kit, directory: config.instance.runs, inputs: [], diskBytes: limits.diskBytes };
  const launch = new Launch(
    plan({ ...confinement, command, env: spec.env }, { seccomp: filters.template, isTemplate: true }),
  );
  const fields = {
    seccomp: [Buffer.from(filters.fork).toString("hex")],
    writable: writableFolders,
    covered: readOnly.filter((path) => writableFolders.some((folder) => path.startsWith(`${folder}/`))),
    disk: [limits.diskBytes],
    preload: spec.preload,
    prestart: spec.prestart,
  };
  launch.write(encodeFields(fields));
  return launch;
}
