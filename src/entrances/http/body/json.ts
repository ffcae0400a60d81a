import { isUtf8 } from "node:buffer";
import { Refusal } from "../../../contract/errors.js";
import { bounds } from "../../../contract/limits.js";
import { quote } from "../../../contract/text.js";
import type { Context } from "../route.js";
import { JsonScanner } from "./json-scanner.js";
import { declaredSize, mediaTypeOf, readChunks } from "./read.js";
import { ByteSink } from "./sink.js";

export interface JsonOptions {
  maxBytes?: number;
  /** No body at all reads as `{}`. */
  optional?: boolean;
}

/** A body whose `data` member is null in `value`, and kept as the text that was sent. */
export interface JsonWithData {
  value: unknown;
  data: Buffer | undefined;
}

/** The request's JSON body, bounded in size and depth while it arrives. */
export async function readJson(c: Context, options: JsonOptions = {}): Promise<unknown> {
  return (await read(c, undefined, options)).value;
}

/**
 * Like `readJson`, but the member at `dataPath` is never parsed, so big integers and the spelling of floats survive.
 */
export function readJsonWithData(
  c: Context,
  options: JsonOptions & { dataPath?: string[] } = {},
): Promise<JsonWithData> {
  return read(c, options.dataPath ?? ["data"], options);
}

/** Parses JSON that is already in memory, such as a form field's, within the same bounds. */
export function parseJson(bytes: Buffer, field: string, dataPath?: string[]): JsonWithData {
  const scanner = new JsonScanner(dataPath, field);
  scanner.add(bytes);
  return split(bytes, scanner.end(), field);
}

async function read(c: Context, dataPath: string[] | undefined, options: JsonOptions): Promise<JsonWithData> {
  const { maxBytes = bounds.bodyBytes, optional = false } = options;
  const declared = declaredSize(c);
  if (!(optional && declared === 0)) checkMediaType(mediaTypeOf(c));
  const scanner = new JsonScanner(dataPath);
  const sink = new ByteSink(declared ?? maxBytes);
  await readChunks(c, maxBytes, (chunk) => {
    scanner.add(chunk);
    sink.add(chunk);
  });
  return optional && sink.bytes.length === 0 ? { value: {}, data: undefined } : split(sink.bytes, scanner.end());
}

function checkMediaType(type: string): void {
  if (/^application\/(.+\+)?json$/.test(type)) return;
  const message = `The Content-Type is ${type ? quote(type) : "missing"}. Send JSON with "Content-Type: application/json".`;
  throw new Refusal("unsupported_media_type", message);
}

function split(bytes: Buffer, span: { start: number; end: number } | undefined, field?: string): JsonWithData {
  if (!isUtf8(bytes)) {
    const message = `${field ?? "The body"} is not valid UTF-8. Send a file in another encoding as base64 or multipart.`;
    throw new Refusal("invalid_request", message, { field });
  }
  const start = bytes[0] === 0xef ? 3 : 0;
  if (!span) return { value: JSON.parse(bytes.toString("utf8", start)), data: undefined };
  const value = JSON.parse(`${bytes.toString("utf8", start, span.start)}null${bytes.toString("utf8", span.end)}`);
  const isNull = bytes[span.start] === 0x6e;
  return { value, data: isNull ? undefined : bytes.subarray(span.start, span.end) };
}
