import { z } from "zod";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

const described = new WeakMap<z.ZodType, JsonSchema>();

/** What a schema accepts, as JSON Schema. */
export function inputOf(schema: z.ZodType): JsonSchema {
  const json = described.get(schema) ?? z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  described.set(schema, json);
  return json;
}

/** Whether an object has this field, and may leave it out. */
export function isOptional({ properties = {}, required = [] }: JsonSchema, field: string): boolean {
  return Object.hasOwn(properties, field) && !required.includes(field);
}

/** The field names that a schema knows at a path. */
export function fieldsAt(schema: JsonSchema, path: readonly PropertyKey[]): string[] {
  return Object.keys(path.reduce(childOf, schema).properties ?? {});
}

/** A copy of a value without the optional fields that are null. Parts that the schema leaves open stay as they are. */
export function dropNulls(schema: JsonSchema, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const options = schema.anyOf ?? (schema.type ? undefined : schema.oneOf);
  if (options) return options.reduce<unknown>((rest, option) => dropNulls(option, rest), value);
  if (Array.isArray(value)) return schema.items ? value.map((item) => dropNulls(childOf(schema, 0), item)) : value;
  if (schema.type !== "object") return value;
  const kept = Object.entries(value).filter(([key, item]) => item !== null || !isOptional(schema, key));
  return Object.fromEntries(kept.map(([key, item]) => [key, dropNulls(childOf(schema, key), item)]));
}

/** The schema of a field, an item or a record's value. Empty where the schema says nothing. */
export function childOf({ properties = {}, items, additionalProperties }: JsonSchema, key: PropertyKey): JsonSchema {
  const child = Object.hasOwn(properties, key) ? properties[String(key)] : (items ?? additionalProperties);
  return typeof child === "object" && !Array.isArray(child) ? child : {};
}
