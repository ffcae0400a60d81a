import type { Cap } from "./types.js";

export interface Caps {
  /** Model turns for one user message. */
  maxTurns: number;
  /** Tool calls in the whole conversation, the rejected ones too. */
  maxToolCalls: number;
  maxCostUsd: number;
}

export interface CapHit {
  cap: Cap;
  message: string;
}

/**
 * The cap that forbids another turn with tools, if any. Cost comes first, since it forbids even the summary.
 *
 * @example
 * reachedCap({ turns: 40, toolCalls: 52, costUsd: null }, defaults)?.cap; // "turns"
 */
export function reachedCap(
  used: { turns: number; toolCalls: number; costUsd: number | null },
  caps: Caps,
): CapHit | null {
  if (used.costUsd !== null && used.costUsd >= caps.maxCostUsd) {
    return { cap: "cost", message: `The cost cap of $${caps.maxCostUsd} is reached.` };
  }
  if (used.toolCalls >= caps.maxToolCalls) {
    return { cap: "tool_calls", message: `The cap on tool calls (${caps.maxToolCalls}) is reached.` };
  }
  if (used.turns >= caps.maxTurns) {
    return { cap: "turns", message: `The cap on turns for one message (${caps.maxTurns}) is reached.` };
  }
  return null;
}
