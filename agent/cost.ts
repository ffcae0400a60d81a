import type { Usage } from "./types.js";

/** US dollars for a million tokens. */
export interface Prices {
  input: number;
  output: number;
}

export interface Totals {
  modelCalls: number;
  toolCalls: number;
  inputTokens: number;
  outputTokens: number;
  /** Model calls that reported no usage, and so are in neither the tokens nor the cost. */
  unmetered: number;
  /** Null without prices. */
  costUsd: number | null;
}

/**
 * The totals of a conversation that has not begun.
 *
 * @example
 * const totals = emptyTotals({ input: 2, output: 8 });
 */
export function emptyTotals(prices?: Prices): Totals {
  return { modelCalls: 0, toolCalls: 0, inputTokens: 0, outputTokens: 0, unmetered: 0, costUsd: prices ? 0 : null };
}

/**
 * The totals after one more model call.
 *
 * @example
 * addUsage(emptyTotals(prices), { input_tokens: 500_000, output_tokens: 0 }, { input: 2, output: 8 }).costUsd; // 1
 */
export function addUsage(totals: Totals, usage: Usage | null, prices?: Prices): Totals {
  const inputTokens = totals.inputTokens + (usage?.input_tokens ?? 0);
  const outputTokens = totals.outputTokens + (usage?.output_tokens ?? 0);
  return {
    ...totals,
    modelCalls: totals.modelCalls + 1,
    inputTokens,
    outputTokens,
    unmetered: totals.unmetered + (usage ? 0 : 1),
    costUsd: prices ? (inputTokens * prices.input + outputTokens * prices.output) / 1e6 : null,
  };
}
