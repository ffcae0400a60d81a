import { secretReplacer, secretVariables } from "../contract/secrets.js";
import { sessionTokenPattern } from "../contract/session.js";
import type { GovernanceSettings } from "../host/settings/governance.js";

/** Shorter values, such as `1` or `true`, would blot out ordinary text. */
const shortestSecret = 6;

// Session tokens are stored hashed, and another process may have made the operator key, so both are known by shape.
const ownSecrets = [sessionTokenPattern.source, "fho_[0-9a-f]{48}"];

/** The values that must stay out of logs and audit records: the keys, and what secret-looking variables hold. */
export function secretsOf(
  settings: Pick<GovernanceSettings, "api_keys" | "keys" | "operator_key">,
  env: Record<string, string | undefined>,
): string[] {
  return [
    ...settings.api_keys,
    ...Object.values(settings.keys).flatMap(({ key, old_key }) => (old_key ? [key, old_key] : key)),
    ...(settings.operator_key ? [settings.operator_key] : []),
    ...secretVariables(env).flatMap(({ value }) => [value, ...passwordIn(value)]),
  ];
}

/**
 * The redactor of logs and audit records. It knows no loose pattern, such as "any password in a URL": a caller could
 * hide code from the audit log inside one.
 */
export function createRedactor(secrets: string[]): (text: string) => string {
  return secretReplacer(secrets, shortestSecret, ownSecrets);
}

/** Redacts the strings in a line of JSON, and leaves its numbers and syntax alone. */
export function redactJson(line: string, redact: (text: string) => string): string {
  if (redact(line) === line) return line;
  return line.replace(/"[^"\\]*(?:\\.[^"\\]*)*"/g, (text) => JSON.stringify(redact(JSON.parse(text))));
}

function passwordIn(value: string): string[] {
  return URL.canParse(value) ? [new URL(value).password].filter(Boolean) : [];
}
