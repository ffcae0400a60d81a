import { untrustedContentPrompt } from "../src/contract/tool.js";

const role =
  "You complete the user's task by calling tools, which work in a sandbox with no network. Files in the workspace " +
  "last from call to call, and the user receives them at the end; each tool says what else lasts. Compute answers from the " +
  "files and do not guess. Save charts and other results as files. If a call is denied, do not look for a way round " +
  "it: tell the user. When you are done, answer briefly and name the files that you made.";

/**
 * The system prompt. It always explains the untrusted-content label, whatever is added.
 *
 * @example
 * systemPrompt("Answer in French.");
 */
export function systemPrompt(instructions?: string): string {
  return [role, untrustedContentPrompt, instructions?.trim()].filter(Boolean).join("\n\n");
}
