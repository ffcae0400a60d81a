import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import type { RunResult } from "../../src/contract/result.js";
import { sessionSettings } from "../../src/host/settings/sessions.js";
import type { Snapshot } from "../../src/sessions/run-workspace.js";
import { openSessionStore } from "../../src/sessions/store.js";
import type { SessionPolicy, SessionStore, SessionStoreHooks, StoreSettings, Turn } from "../../src/sessions/types.js";
import { tempDir } from "../support/temp.js";

export const terms: SessionPolicy = {
  owner: "ci",
  mode: "accept-edits",
  tools: null,
  languages: null,
  profiles: null,
  budget: { runs: 200 },
};

export function openStore(given: Partial<StoreSettings> = {}, hooks?: SessionStoreHooks) {
  const settings = { ...z.object(sessionSettings).parse(given), state_dir: given.state_dir ?? tempDir() };
  const store = openSessionStore(settings, hooks);
  onTestFinished(() => store.close());
  return { store, settings };
}

/** A store with one session in it. */
export function openSession(given: Partial<StoreSettings> = {}, hooks?: SessionStoreHooks) {
  const { store, settings } = openStore(given, hooks);
  const { session, token } = store.create(terms);
  const { id } = session;
  const dir = join(settings.state_dir, "sessions", id);
  const turn = <T>(work: (turn: Turn) => Promise<T>) => store.inTurn(id, undefined, work);
  return {
    ...{ store, settings, id, token, dir, turn },
    write: (name: string, content: string | Buffer) => turn((held) => held.write(name, Buffer.from(content))),
    rollback: (before?: string) => turn((held) => held.rollback(before)),
    /** Stands in for a run that leaves this snapshot. */
    leave: (runId: string, snapshot: Partial<Snapshot>, result: Partial<RunResult> = {}) =>
      turn((held) =>
        held.run(runId, async ({ keep }) => {
          await keep({ files: [], folders: [], complete: true, ...snapshot });
          return { status: "ok", message: null, ...result } as RunResult;
        }),
      ),
    blobs: () => readdirSync(join(dir, "blobs")),
  };
}

/** Real files, as a run would leave them. */
export function filesLeft(contents: Record<string, string>): Snapshot["files"] {
  const dir = tempDir();
  return Object.entries(contents).map(([name, content]) => {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return { name, path, size: Buffer.byteLength(content), executable: false, changed: true };
  });
}

export async function contentsOf(store: SessionStore, id: string): Promise<Record<string, string>> {
  const read = async (name: string) => [name, Buffer.from(await store.read(id, name)).toString()];
  return Object.fromEntries(await Promise.all(store.files(id).map(({ name }) => read(name))));
}

export function everythingIn(dir: string): string {
  const paths = readdirSync(dir, { recursive: true, encoding: "utf8" }).map((name) => join(dir, name));
  return paths.map((path) => (statSync(path).isFile() ? path + readFileSync(path, "latin1") : path)).join("\n");
}

export const refusal = (code: string, message?: RegExp) =>
  expect.objectContaining({ code, ...(message && { message: expect.stringMatching(message) }) });
