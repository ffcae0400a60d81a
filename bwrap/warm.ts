import type { Started } from "../supervisor/backend.js";
import type { RuntimeSpec, SandboxSpec, TemplateSpec } from "../supervisor/protocol.js";
import type { Launcher } from "./launcher.js";
import { Template } from "./template.js";

const [FIRST_RETRY_MS, LAST_RETRY_MS] = [100, 60_000];

/** The warm path: keeps one template alive. Sandboxes wait for its first start, and start cold while it is being replaced. */
export class WarmSource {
  /** Settles when the first template has started or failed. */
  readonly started: Promise<void>;
  readonly #create: () => Template;
  readonly #warn: (message: string) => void;
  #template: Template;
  #usable = true;
  #retryMs = FIRST_RETRY_MS;
  #retry: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(launcher: Launcher, runtime: RuntimeSpec, spec: TemplateSpec) {
    this.#create = () => new Template(launcher, runtime, spec);
    this.#warn = launcher.warn;
    this.#template = this.#create();
    this.started = this.#template.ready;
    void this.#tend(this.#template);
  }

  /** Null when the sandbox has to start cold. */
  async start(spec: SandboxSpec): Promise<Started | null> {
    if (!this.#usable) return null;
    const template = this.#template;
    // A template that fails to start is reported where it is tended.
    const [started] = await Promise.allSettled([template.ready]);
    if (started.status === "rejected") return null;
    return template.start(spec).catch((error: Error) => {
      if (!this.#closed) this.#warn(`A warm sandbox could not be made, so a run starts cold: ${error.message}`);
      return null;
    });
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry);
    await this.#template.close();
  }

  async #tend(template: Template): Promise<void> {
    const problem = await template.ready.then(
      () => {
        this.#usable = true;
        this.#retryMs = FIRST_RETRY_MS;
        return template.ended;
      },
      (error: Error) => template.close().then(() => error.message),
    );
    this.#usable = false;
    if (this.#closed) return;
    this.#warn(`A warm template is down, and its runs start cold until it is replaced: ${problem}`);
    this.#replaceLater();
  }

  #replaceLater(): void {
    this.#retry = setTimeout(() => {
      try {
        this.#template = this.#create();
        void this.#tend(this.#template);
      } catch {
        // The host could not even fork.
        this.#replaceLater();
      }
    }, this.#retryMs);
    this.#retryMs = Math.min(4 * this.#retryMs, LAST_RETRY_MS);
  }
}
