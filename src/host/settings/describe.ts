import { homedir } from "node:os";
import { childOf, inputOf, type JsonSchema } from "../../contract/schema-walk.js";
import { type Settings, settingsSchema } from "./settings.js";

/** One setting, under each of its names. */
export interface SettingInfo {
  key: keyof Settings;
  flag: string;
  variable: string;
  /** How a flag or variable spells it: a list with commas, a structure as JSON. */
  kind: "switch" | "number" | "text" | "list" | "json";
  choices: string[] | undefined;
  /** A key that ends in `_dir`, or a schema with `.meta({ path: true })`. The loader makes it absolute. */
  isPath: boolean;
  description: string;
  /** The default as a person would type it. Empty when there is none. */
  defaultText: string;
  schema: JsonSchema;
}

/** Every setting, as the flags, the loader and the docs need it. */
export function describeSettings(): SettingInfo[] {
  return Object.keys(settingsSchema.shape).map((key) => {
    const schema = childOf(inputOf(settingsSchema), key);
    return {
      key: key as keyof Settings,
      flag: `--${key.replaceAll("_", "-")}`,
      variable: `FUMEHOOD_${key.toUpperCase()}`,
      kind: kindOf(schema),
      choices: schema.enum?.map(String),
      isPath: key.endsWith("_dir") || schema.path === true,
      description: schema.description ?? "",
      defaultText: schema.default === undefined ? "" : spell(schema.default),
      schema,
    };
  });
}

function kindOf(schema: JsonSchema): SettingInfo["kind"] {
  const { type } = schema;
  if (type === "boolean") return "switch";
  if (type === "number" || type === "integer") return "number";
  if (type === "string") return "text";
  return type === "array" && childOf(schema, 0).type === "string" ? "list" : "json";
}

function spell(value: unknown): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  if (Array.isArray(value)) return value.join(",");
  if (typeof value === "object") return JSON.stringify(value).replace(/^{}$/, "");
  const text = String(value);
  const home = `${homedir().replace(/\/$/, "")}/`;
  return text.startsWith(home) ? `~/${text.slice(home.length)}` : text;
}
