import type { Outcome } from "../../../supervisor/protocol.js";
import type { Variables } from "../../contract/variables.js";

/** Sentences for a result's `message`. The names are the program's choice, so they stay in `variables.lost`. */
export function explainVariables({ before, after, lost }: Variables, cause: string | null, outcome: Outcome): string[] {
  const sentences: string[] = [];
  if (before === "lost" && cause) sentences.push(`The variables of earlier runs were lost, because ${cause}.`);
  else if (lost.length > 0 && after !== "lost")
    sentences.push("The variables in variables.lost could not be saved to disk and reloaded; make them again.");
  if (after === "lost") sentences.push("The session's variables were lost with this run; make them again.");
  else if (after === "restored") sentences.push(explainRestored(outcome));
  return sentences;
}

function explainRestored({ status, left }: Outcome): string {
  const same = "Variables are as they were before this run";
  if (left?.variables !== "restored") return `${same}.`;
  const processes = ["memory_limit", "output_limit"].includes(status) ? "background processes, " : "";
  return `${same}, but ${processes}threads, sockets and pipes do not come back.`;
}
