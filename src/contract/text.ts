/** Controls, line separators, and the invisible characters that reorder or hide text. Joiners stay: scripts need them. */
const unsafe = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\u200b\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu;

/**
 * Untrusted text as a terminal may show it: escapes and other controls are spelled out. Newlines and tabs stay.
 *
 * @example
 * terminalSafe("a\u001b[2Jb\n"); // "a\\x1b[2Jb\n"
 */
export function terminalSafe(text: string): string {
  return text.replace(unsafe, (char, at: number) =>
    char === "\n" || char === "\t" || (char === "\r" && text[at + 1] === "\n") ? char : spellOut(char),
  );
}

/**
 * Like `terminalSafe`, for a name or a table's cell, which must stay on its line.
 *
 * @example
 * terminalSafeLine("a\nb"); // "a\\x0ab"
 */
export function terminalSafeLine(text: string): string {
  return text.replace(unsafe, spellOut);
}

/**
 * A caller's text, short and in quotes, for use in a message.
 *
 * @example
 * quote("a.csv"); // '"a.csv"'
 */
export function quote(text: string): string {
  return JSON.stringify(clip(text));
}

/**
 * Text cut to a length that suits a message.
 *
 * @example
 * clip("x".repeat(500)).length; // 81
 */
export function clip(text: string): string {
  return text.length > 80 ? `${text.slice(0, 80).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/**
 * A text file as editors save it: UTF-8, or UTF-16 with a byte order mark. Anything else gives null.
 *
 * @example
 * decodeText(readFileSync("report.py"));
 */
export function decodeText(bytes: Uint8Array): string | null {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const encoding = mark === 0xfffe ? "utf-16le" : mark === 0xfeff ? "utf-16be" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

function spellOut(char: string): string {
  const code = char.codePointAt(0) ?? 0;
  return code > 0xff ? `\\u{${code.toString(16)}}` : `\\x${code.toString(16).padStart(2, "0")}`;
}
