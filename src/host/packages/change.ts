import { chmodSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { readDefinitions } from "../profiles/definitions.js";
import { defaultInterpreters } from "../profiles/profiles.js";
import type { Settings } from "../settings/settings.js";
import { alone } from "../setup/alone.js";
import { SetupError } from "../setup/types.js";
import { type Installer, installers } from "./installers.js";
import { inspectWithLayer, type Layer, layersFolder, readLayers, stampOf, writeLayer } from "./layers.js";

/** Runs may still use a layer that was replaced. */
const KEPT_MS = 3_600_000;

type Say = (line: string) => void;
type Edit = (installer: Installer, folder: string, requested: Layer["requested"]) => Promise<Layer["requested"]>;

export function addPackages(settings: Settings, profile: string, specs: string[], say: Say): Promise<void> {
  return change(settings, profile, say, (installer, folder, requested) => installer.add(folder, specs, requested));
}

export function removePackages(settings: Settings, profile: string, given: string[], say: Say): Promise<void> {
  return change(settings, profile, say, (installer, folder, requested) => {
    const names = given.map((name) => installer.nameOf(name));
    const unknown = names.find((name) => !Object.hasOwn(requested, name));
    if (unknown) throw new SetupError(`${unknown} was not added to the profile ${profile}, so it cannot be removed.`);
    return installer.remove(folder, names, requested);
  });
}

/** Installs the added packages again for each interpreter that has changed. One that fails stays on the list. */
export async function rebuildLayers(settings: Settings, say: Say): Promise<void> {
  for (const [profile, layer] of Object.entries(readLayers(settings.runtime_dir))) {
    try {
      if (layer?.base === stampOf(targetOf(settings, profile).interpreter)) continue;
      await change(settings, profile, say, async (_installer, _folder, requested) => requested);
    } catch (error) {
      say(
        `The packages that were added to ${profile} are missing until \`fumehood setup\` can install them. ${(error as Error).message}`,
      );
    }
  }
}

/** The interpreter that a profile's packages are for. */
export function targetOf(settings: Settings, profile: string) {
  const definition = readDefinitions(settings.profiles).get(profile);
  if (!definition) throw new SetupError(`There is no profile named ${JSON.stringify(profile)}.`);
  const { language = profile, executable: interpreter = defaultInterpreters(settings)[language] } = definition;
  const installer = installers[language];
  if (!installer) throw new SetupError(`The profile ${profile} runs ${language}. Packages are for Python and Node.`);
  if (!interpreter) throw new SetupError("The Python environment is not set up. Run `fumehood setup` first.");
  return { language, interpreter, installer };
}

async function change(settings: Settings, profile: string, say: Say, edit: Edit): Promise<void> {
  const { runtime_dir: runtimeDir } = settings;
  const { language, interpreter, installer } = targetOf(settings, profile);
  await alone({ runtimeDir, say }, async () => {
    const [layers, base] = [readLayers(runtimeDir), stampOf(interpreter)];
    const old = layers[profile] ?? (layers[language]?.base === base ? layers[language] : undefined);
    mkdirSync(layersFolder(runtimeDir), { recursive: true });
    const folder = mkdtempSync(join(layersFolder(runtimeDir), `${profile}-`));
    try {
      let requested = old?.requested ?? {};
      if (old?.base === base) installer.copy(old.folder, folder);
      else {
        await installer.create(folder, interpreter);
        if (old) say(`Installing the packages that were added to ${profile}, for its new interpreter…`);
        if (old) requested = await installer.add(folder, Object.values(requested), {});
      }
      const layer = { folder, base, requested: await edit(installer, folder, requested) };
      chmodSync(folder, 0o755);
      // A service must be able to load it.
      await inspectWithLayer(interpreter, language, "", layer);
      if (old?.base === base) utimesSync(old.folder, new Date(), new Date());
      writeLayer(runtimeDir, profile, Object.keys(layer.requested).length > 0 ? layer : undefined);
    } catch (error) {
      rmSync(folder, { recursive: true, force: true });
      throw error;
    }
    removeOldLayers(runtimeDir);
  });
}

function removeOldLayers(runtimeDir: string): void {
  const used = Object.values(readLayers(runtimeDir)).map((layer) => layer?.folder);
  for (const name of readdirSync(layersFolder(runtimeDir))) {
    const folder = join(layersFolder(runtimeDir), name);
    if (!used.includes(folder) && statSync(folder).ctimeMs < Date.now() - KEPT_MS)
      rmSync(folder, { recursive: true, force: true });
  }
}
