import { copyFile, mkdir, rename, rm } from "node:fs/promises";
import { Refusal } from "../../contract/errors.js";
import { foldersOf } from "../../contract/names.js";
import { sha256 } from "../../contract/sha256.js";
import type { KeptInput } from "../../sessions/live-records.js";
import { contentOf, type Entries } from "../../sessions/tree.js";
import type { Core } from "../core.js";
import { explainDiskError, type StagedFile } from "../directory.js";

/** The inputs of a live session's earlier runs that this run still has. A newer file of the same name replaces one. */
export function keptInputsOf(
  { store }: Core,
  session: string,
  entries: Entries,
  given: { name: string }[],
): KeptInput[] {
  const files = new Set(given.map(({ name }) => name));
  const folders = new Set([...files].flatMap(foldersOf));
  const isFolder = (name: string) => !files.has(name) && (entries.get(name)?.kind ?? "folder") === "folder";
  return store.live
    .get(session)
    .inputs.filter(({ name }) => !files.has(name) && !folders.has(name) && foldersOf(name).every(isFolder))
    .filter(({ name, hides }) => !entries.has(name) || hides === hiddenBy(name, entries));
}

/** Refuses inputs that the session has no room to keep. */
export async function measureInputs({ settings }: Core, kept: KeptInput[], given: StagedFile[], entries: Entries) {
  const added: KeptInput[] = [];
  for (const input of given) {
    const size = "bytes" in input ? input.bytes.length : "handle" in input ? (await input.handle.stat()).size : 0;
    added.push({ name: input.name, size, hides: hiddenBy(input.name, entries) });
  }
  const all = [...kept, ...added];
  if (
    added.length > 0 &&
    (bytesOf(all) > settings.live_saved_mb * 2 ** 20 || all.length > settings.session_max_files)
  ) {
    const bounds = `${settings.live_saved_mb} MB (live_saved_mb) in ${settings.session_max_files} files`;
    const message = `A live session keeps its inputs, up to ${bounds}. Send fewer, or start another session.`;
    throw new Refusal("too_large", message, { field: "inputs" });
  }
  return all;
}

export const bytesOf = (inputs: KeptInput[]): number => inputs.reduce((all, { size }) => all + size, 0);

export function sourceOf(
  { store }: Core,
  session: string,
  { name }: { name: string },
): StagedFile & { copyOf: string } {
  return { name, copyOf: `${store.live.folderOf(session)}/input-${sha256(name)}` };
}

/** Makes the session keep exactly `all`. The new ones are copied from where they are staged. */
export async function storeInputs(core: Core, session: string, all: KeptInput[], given: StagedFile[], staged: string) {
  const { live } = core.store;
  const names = new Set(all.map(({ name }) => name));
  const dropped = live.get(session).inputs.filter(({ name }) => !names.has(name));
  if (given.length + dropped.length === 0) return;
  try {
    await mkdir(live.folderOf(session), { recursive: true, mode: 0o700 });
    for (const input of given) {
      const { copyOf: path } = sourceOf(core, session, input);
      await rm(`${path}.new`, { force: true });
      await copyFile(`${staged}/inputs/${input.name}`, `${path}.new`);
      await rename(`${path}.new`, path);
    }
  } catch (error) {
    throw explainDiskError(error as NodeJS.ErrnoException);
  }
  await live.update(session, () => ({ inputs: all }));
  for (const input of dropped) await rm(sourceOf(core, session, input).copyOf, { force: true });
}

function hiddenBy(name: string, entries: Entries): string | null {
  const entry = entries.get(name);
  return entry ? `${entry.kind} ${contentOf(entry)}` : null;
}
