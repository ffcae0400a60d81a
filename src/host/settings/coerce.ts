import { childOf, type JsonSchema } from "../../contract/schema-walk.js";
import type { SettingInfo } from "./describe.js";
import { SettingsError } from "./error.js";

/** A setting's value as its schema takes it, from the way that people write it: `off`, `8700`, `a,b` or JSON text. */
export function coerce(given: unknown, { kind, key, schema, isPath }: SettingInfo, origin: string): unknown {
  const refuse = (problem: string): never => {
    throw new SettingsError(`${origin}: ${key} ${problem}.`);
  };
  // YAML reads 0123 as 123, so a number cannot be turned back into the key that was meant.
  const isText = kind === "text" || kind === "list";
  if (isText && [given].flat().some((item) => typeof item === "number")) refuse("must be text. Put it in quotes");
  if (typeof given !== "string") return withScalars(given, schema);

  const text = given.trim();
  if (kind === "text") return isPath && text === "" ? refuse("is empty") : text;
  if (kind === "switch") return readSwitch(text) ?? refuse("must be on or off");
  if (kind === "number") return readNumber(text) ?? refuse("must be a number");
  if (kind === "list" && !/^\[\s*["\]]/.test(text)) return text.split(",").flatMap((item) => item.trim() || []);
  try {
    return withScalars(JSON.parse(text), schema);
  } catch {
    return refuse("must be valid JSON");
  }
}

/** YAML 1.2 leaves `off` and `60_000` as text, and templates quote everything, at any depth. */
function withScalars(value: unknown, schema: JsonSchema): unknown {
  // A value that may be null is described as a choice of its own type and null.
  const { type } = schema.anyOf?.[1]?.type === "null" ? (schema.anyOf[0] ?? {}) : schema;
  if (type === "boolean") return readSwitch(String(value)) ?? value;
  if ((type === "number" || type === "integer") && typeof value === "string") return readNumber(value.trim()) ?? value;
  if (type !== "object" || typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, withScalars(item, childOf(schema, key))]);
  return Object.fromEntries(entries);
}

function readSwitch(text: string): boolean | undefined {
  if (/^(on|true|yes|1)$/i.test(text)) return true;
  return /^(off|false|no|0)$/i.test(text) ? false : undefined;
}

function readNumber(text: string): number | undefined {
  return /^-?\d[\d_]*(\.\d+)?$/.test(text) ? Number(text.replaceAll("_", "")) : undefined;
}
