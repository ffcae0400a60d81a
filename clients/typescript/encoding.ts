import type { Artifact, RunResult } from "../../src/contract/result.js";
import type { Program, Result } from "./types.js";

/** The program as JSON can carry it. */
export function withBase64(program: Program): Program {
  if (!Array.isArray(program.inputs)) return program;
  const inputs = program.inputs.map((input) =>
    "content" in input && input.content instanceof Uint8Array
      ? { name: input.name, content: toBase64(input.content), encoding: "base64" as const }
      : input,
  );
  return { ...program, inputs };
}

export function withBytes(result: RunResult): Result {
  return { ...result, artifacts: result.artifacts.map(addBytes) };
}

export function toBytes(content: string | Uint8Array): Uint8Array {
  return typeof content === "string" ? new TextEncoder().encode(content) : content;
}

// Decoded at first use and not enumerable, so that a result costs nothing extra to receive, log or store as JSON.
function addBytes(artifact: Artifact): Result["artifacts"][number] {
  let bytes: Uint8Array | undefined;
  const get = () => {
    bytes ??= artifact.encoding === "base64" ? fromBase64(artifact.content) : toBytes(artifact.content);
    return bytes;
  };
  return Object.defineProperty({ ...artifact }, "bytes", { get }) as Result["artifacts"][number];
}

function toBase64(bytes: Uint8Array): string {
  // Node's own codec is many times faster than the portable one.
  if (globalThis.Buffer) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}

function fromBase64(text: string): Uint8Array {
  if (globalThis.Buffer) return new Uint8Array(Buffer.from(text, "base64"));
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}
