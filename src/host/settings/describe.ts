import { homedir } from "node:os";
import { z } from "zod";
import { unwrap } from "../../contract/schema-walk.js";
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
  schema: z.ZodType;
}

/** Every setting, as the flags, the loader and the docs need it. */
export function describeSettings(): SettingInfo[] {
  return Object.entries<z.ZodType>(settingsSchema.shape).map(([key, schema]) => {
    const inner = unwrap(schema);
    return {
      key: key as keyof Settings,
      flag: `--${key.replaceAll("_", "-")}`,
      variable: `FUMEHOOD_${key.toUpperCase()}`,
      kind: kindOf(inner),
      choices: inner instanceof z.ZodEnum ? inner.options.map(String) : undefined,
      isPath: key.endsWith("_dir") || schema.meta()?.path === true,
      description: schema.description ?? "",
      defaultText: schema instanceof z.ZodDefault ? spell(schema.def.defaultValue) : "",
      schema,
    };
  });
}

function kindOf(schema: z.core.$ZodType): SettingInfo["kind"] {
  const { type } = schema._zod.def;
  if (type === "boolean") return "switch";
  if (type === "number") return "number";
  if (type === "string" || type === "enum") return "text";
  return schema instanceof z.ZodArray && kindOf(unwrap(schema.element)) === "text" ? "list" : "json";
}

function spell(value: unknown): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  if (Array.isArray(value)) return value.join(",");
  if (typeof value === "object") return JSON.stringify(value).replace(/^{}$/, "");
  const text = String(value);
  const home = `${homedir().replace(/\/$/, "")}/`;
  return text.startsWith(home) ? `~/${text.slice(home.length)}` : text;
}
