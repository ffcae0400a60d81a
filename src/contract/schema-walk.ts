import { z } from "zod";

type Schema = z.core.$ZodType;

/** A schema without the wrappers that make it optional, give it a default or transform it. */
export function unwrap(schema: Schema): Schema {
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if ("innerType" in def) return unwrap(def.innerType);
  if (def.type === "pipe") return unwrap(def.in._zod.def.type === "transform" ? def.out : def.in);
  return schema;
}

/** The field names that a schema knows at a path. */
export function fieldsAt(schema: Schema, path: readonly PropertyKey[]): string[] {
  const found = path.reduce<Schema | undefined>((parent, key) => parent && childOf(parent, key), schema);
  const inner = found && unwrap(found);
  return inner instanceof z.ZodObject ? Object.keys(inner.shape) : [];
}

/** A copy of a value without the optional fields that are null. Parts that the schema leaves open stay as they are. */
export function dropNulls(schema: Schema, value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const inner = unwrap(schema);
  if (inner instanceof z.ZodUnion) return inner.options.reduce<unknown>((rest, one) => dropNulls(one, rest), value);
  if (Array.isArray(value)) {
    return inner instanceof z.ZodArray ? value.map((item) => dropNulls(inner.element, item)) : value;
  }
  if (!(inner instanceof z.ZodObject || inner instanceof z.ZodRecord)) return value;
  const kept: [string, unknown][] = [];
  for (const [key, item] of Object.entries(value)) {
    const child = childOf(inner, key);
    if (item === null && child?._zod.optin !== undefined) continue;
    kept.push([key, child ? dropNulls(child, item) : item]);
  }
  return Object.fromEntries(kept);
}

/** The schema of a field, an item or a record's value. */
export function childOf(schema: Schema, key: PropertyKey): Schema | undefined {
  const inner = unwrap(schema);
  if (inner instanceof z.ZodObject) return Object.hasOwn(inner.shape, key) ? inner.shape[String(key)] : undefined;
  if (inner instanceof z.ZodArray) return inner.element;
  return inner instanceof z.ZodRecord ? inner.valueType : undefined;
}
