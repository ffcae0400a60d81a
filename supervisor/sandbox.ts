import { existsSync } from "node:fs";
import type { Backend, Started } from "./backend.js";
import type { Fields } from "./channel.js";
import { removeTree } from "./clean-up.js";
import { fieldsOf, type Mount } from "./mounts.js";
import type { Listener } from "./output.js";
import type { FilePart, Files, Outcome, SandboxSpec, Step, Variables } from "./protocol.js";
import { StepRun, undo } from "./step.js";

/** Init deals with this many in less time than its answer would take, so the step does not wait for one. */
const [FEW_MOUNTS, FEW_BYTES] = [4, 32 * 1024];
/** How long the service has to remove the directory after the last step, before the supervisor does. */
const SERVICE_GRACE_MS = 500;

/** One sandbox, from `open` to `close`. Each call waits for the one before it, and after a failure all fail. */
export class Sandbox {
  readonly profile: string;
  readonly whenOpen: Promise<void>;
  readonly #directory: string;
  readonly #isLasting: boolean;
  readonly #started: Promise<Started>;
  readonly #steps = new Set<StepRun>();
  #previous: Promise<unknown>;
  /** Whether a process waits for the next step, and whether that has been fed. */
  #next: "none" | "waiting" | "fed" = "waiting";
  #heldBytes = 0;
  #removal: NodeJS.Timeout | undefined;

  constructor(spec: SandboxSpec, backend: Backend) {
    this.profile = spec.profile;
    this.#directory = spec.directory;
    this.#isLasting = spec.lasting !== null;
    this.#started = this.#previous = backend.start(spec);
    this.whenOpen = this.#inTurn(async (started) => {
      const base = started.base === null ? [] : [started.base];
      const fields = {
        type: ["open"],
        base,
        lasting: spec.lasting ? [1] : [],
        ...filesFields(spec.files, started.mounts),
      };
      const { folders, inputs, copies } = spec.files;
      if (spec.base || copies.length > 0 || folders.length + inputs.length > FEW_MOUNTS) await order(started, fields);
      else started.init.tell({ unanswered: [1], ...fields });
    });
  }

  /** Resolves when init has died, or could not start. */
  async death(): Promise<void> {
    const started = await this.#started.catch(() => null);
    if (started?.init.alive) await new Promise<void>((resolve) => (started.init.onDeath = resolve));
  }

  put(files: Files): Promise<void> {
    return this.#inTurn(async (started) => {
      await order(started, { type: ["put"], ...filesFields(files, started.mountsFor(files.inputs)) });
    });
  }

  feed(bytes: Uint8Array): Promise<void> {
    return this.#inTurn(async (started) => {
      await this.#forkIfNeeded(started);
      this.#next = "fed";
      if (bytes.length <= FEW_BYTES) started.init.tell({ type: ["feed"], unanswered: [1] }, bytes);
      else await order(started, { type: ["feed"] }, bytes);
    });
  }

  async step(step: Step, onOutput: Listener): Promise<Outcome> {
    const run = new StepRun(step, onOutput);
    this.#steps.add(run);
    let released = false;
    const ended = this.#inTurn(async (started) => {
      const needsProcess = step.role !== "cell";
      if (needsProcess) await this.#forkIfNeeded(started);
      const hasStdin = this.#next === "fed";
      released = true;
      const outcome = await run.run(started.init, hasStdin, this.#heldBytes);
      this.#heldBytes = outcome.left?.memoryBytes ?? this.#heldBytes;
      if (run.wasReleased && needsProcess) this.#next = "none";
      // The process that still waits would give this step's input to another.
      else if (hasStdin) started.init.kill();
      if (step.last && !started.writesInDirectory) this.#removal = setTimeout(() => this.#remove(), SERVICE_GRACE_MS);
      if (outcome.asNew) this.#inTurn((started) => this.#forkIfNeeded(started));
      return Object.assign(outcome, { warm: started.warm });
    }).catch((error: Error) => run.unstarted(error.message));
    // A step that is cancelled while its sandbox is set up is answered at once.
    const stopped = run.stopped.then(() => (released ? ended : run.unstarted(null)));
    return Promise.race([ended, stopped]).finally(() => this.#steps.delete(run));
  }

  undo(): Promise<Variables> {
    return this.#inTurn(({ init }) => undo(init, { interpreter: [1] }));
  }

  changes(): Promise<Uint8Array> {
    return this.#inTurn((started) => order(started, { type: ["changes"] }));
  }

  read(parts: FilePart[]): Promise<Uint8Array> {
    const part = parts.flatMap(({ name, offset, size }) => [name, offset, size]);
    return this.#inTurn((started) => order(started, { type: ["read"], part }));
  }

  cancel(): void {
    for (const run of this.#steps) run.stop("cancelled");
  }

  async close(): Promise<void> {
    this.cancel();
    const [start] = await Promise.allSettled([this.#started]);
    if (start.status === "fulfilled") {
      start.value.init.kill();
      await Promise.allSettled([this.#previous]);
      await start.value.init.dispose();
    }
    clearTimeout(this.#removal);
    await this.#remove();
  }

  #inTurn<T>(call: (started: Started) => Promise<T>): Promise<T> {
    const done = this.#previous.then(async () => call(await this.#started));
    this.#previous = done;
    done.catch(() =>
      this.#started.then(
        ({ init }) => init.kill(),
        () => {},
      ),
    );
    return done;
  }

  async #forkIfNeeded({ init }: Started): Promise<void> {
    if (this.#next !== "none") return;
    await init.withinTime(init.fork(this.#isLasting));
    this.#next = "waiting";
  }

  /** A directory that cannot be removed now is tried again when the instance ends. */
  async #remove(): Promise<void> {
    if (existsSync(this.#directory)) await removeTree(this.#directory).catch(() => {});
  }
}

async function order({ init }: Started, fields: Fields, payload?: Uint8Array): Promise<Buffer> {
  return (await init.withinTime(init.ask(fields, "done", payload))).payload;
}

function filesFields({ folders, inputs, copies, refresh }: Files, mounts: Mount[]): Fields {
  const copy = copies.flatMap(({ from, name, executable }) => [from, name, executable ? "755" : "644"]);
  const [remove, tree] = refresh ? [refresh.remove, [refresh.tree]] : [[], []];
  return { mount: fieldsOf(mounts), input: inputs, folder: folders, copy, remove, tree };
}
