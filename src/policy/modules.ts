import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import type { Action, Policy, Verdict } from "./types.js";

const answerSchema = z
  .object({ outcome: z.enum(["allow", "ask", "deny"]), reason: z.string().min(1), destructive: z.boolean().optional() })
  .nullish();

/** Loads an operator's policy. A module that throws, times out or returns an invalid verdict denies the call. */
export async function loadPolicyModule(
  file: string,
  onError: (error: unknown) => void,
  timeoutMs = 5000,
): Promise<Policy> {
  const judge = await importDefault(file);
  const by = `module:${basename(file)}`;
  return async (action): Promise<Verdict | undefined> => {
    let timer: NodeJS.Timeout | undefined;
    const stalled = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error(`No answer within ${timeoutMs} ms.`)), timeoutMs);
    });
    try {
      const answer = answerSchema.parse(await Promise.race([judge(copyOf(action)), stalled]));
      return answer ? { ...answer, by } : undefined;
    } catch (error) {
      // The error goes only to the log: it may quote what a caller should not see.
      onError(error);
      return { outcome: "deny", reason: `The operator's policy ${basename(file)} failed on this call.`, by };
    } finally {
      clearTimeout(timer);
    }
  };
}

async function importDefault(file: string): Promise<(action: Action) => unknown> {
  // Node keeps a module by its URL, and a reload must see an edit.
  const version = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  const module = await import(`${pathToFileURL(resolve(file)).href}?${version}`).catch((error: unknown) => {
    throw new Error(`policy_modules: ${file} cannot be loaded: ${error instanceof Error ? error.message : error}`);
  });
  if (typeof module.default !== "function") throw new Error(`policy_modules: ${file} must export a default function.`);
  return module.default;
}

/** So that a module cannot change what later rules judge. Bytes are shared, since they can be large. */
function copyOf<T>(value: T): T {
  if (typeof value !== "object" || value === null || value instanceof Uint8Array) return value;
  if (Array.isArray(value)) return value.map(copyOf) as T;
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, copyOf(part)])) as T;
}
