import { isUtf8 } from "node:buffer";
import { getMimeType, mimes } from "hono/utils/mime";
import type { Artifact } from "../contract/result.js";
import { sha256 } from "../contract/sha256.js";

const office = "application/vnd.openxmlformats-officedocument";
const mediaTypes = {
  ...mimes,
  md: "text/markdown",
  tsv: "text/tab-separated-values",
  py: "text/x-python",
  yaml: "application/yaml",
  yml: "application/yaml",
  jsonl: "application/jsonl",
  parquet: "application/vnd.apache.parquet",
  tar: "application/x-tar",
  xlsx: `${office}.spreadsheetml.sheet`,
  docx: `${office}.wordprocessingml.document`,
  pptx: `${office}.presentationml.presentation`,
};

export function toArtifact(name: string, bytes: Buffer): Artifact {
  const encoding = isText(bytes) ? "utf8" : "base64";
  const known: unknown = getMimeType(name.toLowerCase(), Object.assign(Object.create(null), mediaTypes));
  const fallback = encoding === "utf8" ? "text/plain" : "application/octet-stream";
  return {
    name,
    size: bytes.length,
    media_type: typeof known === "string" ? known.replace(/;.*/, "") : fallback,
    sha256: sha256(bytes),
    encoding,
    content: bytes.toString(encoding),
  };
}

/** JSON spends six bytes on a control character, so a large file of them is not treated as text. */
function isText(bytes: Buffer): boolean {
  if (!isUtf8(bytes) || bytes.includes(0)) return false;
  let growth = 0;
  for (let index = 0; index < bytes.length; index++) {
    const byte = bytes[index] ?? 0;
    if (byte === 0x0a || byte === 0x0d || byte === 0x09 || byte === 0x22 || byte === 0x5c) growth += 1;
    else if (byte < 0x20) growth += 5;
  }
  return growth <= 65_536 + 0.75 * bytes.length;
}
