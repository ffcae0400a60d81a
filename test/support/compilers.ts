import { compiledLanguages } from "../../src/contract/profile.js";

/** False for the name of a tool or profile that is offered only where a compiler is installed. */
export const isOnEveryHost = (name: string) => !["run_compiled", ...compiledLanguages].includes(name);
