import { chmod, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { listCgroups, removeWhenEmpty } from "./linux/cgroup.js";
import type { Instance } from "./protocol.js";

/** A run's id, and so its directory, names its instance. */
const isRunOf = (instanceId: string, name: string): boolean => name.startsWith(instanceId, name.lastIndexOf("_") + 1);

/** Removes all that an instance left: its runs' directories, its cgroups and, last, the home that records them. */
export async function removeInstance(instance: Instance): Promise<void> {
  const names = await readdir(instance.runs).catch(() => []);
  const own = names.filter((name) => isRunOf(instance.id, name));
  await Promise.all(own.map((name) => removeTree(join(instance.runs, name))));
  await (await listLeftovers(instance))();
  await removeTree(instance.home);
}

/** Notes the cgroups and spare directories that exist now. The function that it gives removes those, and no later ones. */
export async function listLeftovers({ id, home, cgroups }: Instance): Promise<() => Promise<unknown>> {
  const groups = cgroups ? await listCgroups(cgroups, id) : [];
  const spares = (await readdir(home).catch(() => [])).filter((name) => name.startsWith("spare-"));
  return () => Promise.all([...groups.map(removeWhenEmpty), ...spares.map((name) => removeTree(join(home, name)))]);
}

/** Follows no link, and copes with folders that a program made unreadable. */
export async function removeTree(path: string): Promise<void> {
  try {
    await rm(path, { recursive: true, force: true });
  } catch {
    await openUp(Buffer.from(path)).catch(() => {});
    await rm(path, { recursive: true, force: true, maxRetries: 3, retryDelay: 20 });
  }
}

async function openUp(folder: Buffer): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true, encoding: "latin1" })) {
    if (entry.isDirectory()) await openUp(Buffer.concat([folder, Buffer.from(`/${entry.name}`, "latin1")]));
  }
}
