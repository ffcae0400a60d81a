import { secretReplacer, secretVariables } from "../src/contract/secrets.js";

/** Shorter values, such as `true` or the placeholder key `ollama`, turn up in ordinary text. */
const shortestSecret = 8;

/**
 * Throws if a system prompt holds the name or the value of a secret-looking variable. The error never holds the value.
 *
 * @example
 * checkPrompt("Use $GITHUB_TOKEN.", process.env); // throws where GITHUB_TOKEN is set
 */
export function checkPrompt(prompt: string, env: Record<string, string | undefined>): void {
  const words = new Set(prompt.match(/\w+/g));
  for (const { name, value } of secretVariables(env)) {
    const named = /\W/.test(name) ? prompt.includes(name) : words.has(name);
    const found = named ? "name" : holdsSecret(prompt, [value]) && "value";
    if (found)
      throw new Error(`The system prompt holds the ${found} of the secret ${name}. Take it out of the prompt.`);
  }
}

/**
 * Makes a function that replaces each of these values in a text, also where JSON or a URL has escaped it.
 *
 * @example
 * redactor(["sk-0123456789"])("Bad key sk-0123456789"); // "Bad key [redacted]"
 */
export function redactor(secrets: readonly string[]): (text: string) => string {
  return secretReplacer(secrets, shortestSecret);
}

/** Whether `redactor` would change the text. */
export function holdsSecret(text: string, secrets: readonly string[]): boolean {
  return redactor(secrets)(text) !== text;
}
