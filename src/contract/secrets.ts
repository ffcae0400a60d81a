type Environment = Record<string, string | undefined>;

const secretWord = /(^|_)(KEYS?|PASS|PWD|PAT|AUTH|DSN|COOKIE|BEARER|PRIVATE|WEBHOOK)(_|$)/;
const secretPart = /SECRET|TOKENS?(_|$)|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|ACCESSKEY|AUTHORIZATION/;
const harmless = /^PWD$|(^|_)(MAX|NUM)_(\w+_)?TOKENS$/;
const urlWithPassword = /^[a-z][\w+.-]*:\/\/[^\s/:@]*:[^\s/@]+@/i;

/** Whether a variable looks as if it holds a secret: by its name, or by a password in a URL. */
export function looksSecret(name: string, value = ""): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z0-9]/g, "_")
    .toUpperCase();
  return urlWithPassword.test(value) || (!harmless.test(words) && (secretWord.test(words) || secretPart.test(words)));
}

/**
 * Makes a function that replaces these values in a text, also where JSON or a URL has escaped them, and whatever
 * matches one of `patterns`. A value of fewer than `shortest` characters is left: it would blot out ordinary text.
 */
export function secretReplacer(
  secrets: readonly string[],
  shortest: number,
  patterns: string[] = [],
): (text: string) => string {
  const spellings = secrets
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= shortest)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)]);
  // The longest comes first, or a secret that begins with another would keep its tail.
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  const sources = [...longestFirst.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")), ...patterns];
  const known = new RegExp(sources.join("|"), "g");
  return (text) => (sources.length > 0 ? text.replace(known, "[redacted]") : text);
}

/** The secret-looking variables of an environment that hold a value. */
export function secretVariables(env: Environment): { name: string; value: string }[] {
  return Object.entries(env).flatMap(([name, value]) => (value && looksSecret(name, value) ? [{ name, value }] : []));
}
