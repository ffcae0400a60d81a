import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { Refusal } from "../../contract/errors.js";
import { nearest } from "../../contract/nearest.js";
import { parseWith } from "../../contract/parse.js";
import { coerce } from "./coerce.js";
import { describeSettings } from "./describe.js";
import { SettingsError } from "./error.js";
import { locateIn, readConfigFile } from "./file.js";
import { type Settings, type SettingsInput, settingsSchema } from "./settings.js";

export interface SettingsSources {
  /** By config key. Text is read as a variable's would be. */
  flags?: Partial<Record<keyof Settings, unknown>>;
  env?: Record<string, string | undefined>;
  /** The config file's path. `FUMEHOOD_CONFIG` by default. */
  config?: string;
  /** A command's own defaults, which every other source overrides. */
  defaults?: SettingsInput;
}

/** Variables that belong to the clients, the sandbox, the tests or Kubernetes' service links. */
const notSettings = /^FUMEHOOD_(CONFIG|URL|API_KEY|INPUTS|WORKSPACE|(AGENT|TEST|SERVICE|PORT)_.*)$/;

/** Reads the settings: a flag beats a variable, which beats the config file. Throws a SettingsError. */
export function loadSettings({ flags = {}, env = {}, config, defaults }: SettingsSources = {}): Settings {
  const known = describeSettings();
  // A program that embeds the engine passes its settings here, and a misspelt rule must not be dropped in silence.
  refuseUnknown(
    Object.keys(flags),
    known.map(({ key }) => key),
  );
  refuseUnknown(
    Object.keys(env).filter((name) => name.startsWith("FUMEHOOD_") && env[name] && !notSettings.test(name)),
    known.map(({ variable }) => variable),
  );
  const file = config ?? (env.FUMEHOOD_CONFIG || undefined);
  const fromFile = file === undefined ? {} : readConfigFile(file);
  // Starting from the file keeps its unknown keys, for the schema to refuse.
  const values: Record<string, unknown> = { ...defaults, ...fromFile };
  const origins = new Map<string, string>();
  for (const setting of known) {
    const source = [
      { origin: setting.flag, value: flags[setting.key], folder: "." },
      // Compose files and unit files often leave a variable set but empty.
      { origin: setting.variable, value: env[setting.variable] || undefined, folder: "." },
      { origin: file ?? "", value: fromFile[setting.key] ?? undefined, folder: dirname(file ?? "") },
    ].find(({ value }) => value !== undefined);
    if (!source) continue;
    const value = coerce(source.value, setting, source.origin);
    values[setting.key] = setting.isPath ? absolute(value, source.folder) : value;
    origins.set(setting.key, source.origin);
  }
  try {
    return parseWith(settingsSchema, values);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const origin = origins.get(error.field?.split(/[.[]/)[0] ?? "") ?? file ?? "Settings";
    const located = origin === file ? locateIn(file, error.message, error.field) : error.message;
    throw new SettingsError(located === error.message ? `${origin}: ${error.message}` : located);
  }
}

function refuseUnknown(names: string[], known: string[]): void {
  const name = names.find((given) => !known.includes(given));
  if (name === undefined) return;
  throw new SettingsError(`${name} is not a known setting. The nearest is ${nearest(name, known)}.`);
}

function absolute(value: unknown, folder: string): unknown {
  if (Array.isArray(value)) return value.map((item) => absolute(item, folder));
  if (typeof value !== "string" || value === "") return value;
  return resolve(folder, value.replace(/^~(?=\/|$)/, homedir));
}
