import { z } from "zod";
import { unwrap } from "../contract/schema-walk.js";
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
  default: unknown;
  schema: z.ZodType;
}

/**
 * Every setting, as the flags, the loader and the docs need it.
 *
 * @example
 * describeSettings().find(({ key }) => key === "state_dir")?.variable; // "FUMEHOOD_STATE_DIR"
 */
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
      default: schema instanceof z.ZodDefault ? schema.def.defaultValue : undefined,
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
