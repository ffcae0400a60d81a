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

/** The secret-looking variables of an environment that hold a value. */
export function secretVariables(env: Environment): { name: string; value: string }[] {
  return Object.entries(env).flatMap(([name, value]) => (value && looksSecret(name, value) ? [{ name, value }] : []));
}
