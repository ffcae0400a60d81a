const bracket = String.raw`[<\uFF1C\uFE64\u2039\u2329\u3008\u27E8\u02C2\u1438\u276C\u276E]`;
const unseen = String.raw`\p{Cc}\p{Cf}\p{M}`;
const lookalike = String.raw`[[\p{L}\p{So}]--[\p{ASCII}\p{Lo}]]`;

// A model may accept an inexact tag, so this matches anything like it: any case, padding, unseen characters, foreign
// letters. No run of padding can hold a bracket, which keeps the search linear.
const labelLookalike = new RegExp(
  String.raw`${bracket}(?=[\s\/\\\uFF0F\u2044\u2215${unseen}]*${spell("untrusted")}[\s\p{Pc}\p{Pd}${unseen}]*${spell("content")})`,
  "giv",
);

/** Labels text that came from a program, a file or a URL. The text can neither close the label nor open another. */
export function untrusted(source: string, text: string): string {
  const name = source.replace(/[^\w.:/-]/g, "_");
  return `<untrusted_content source="${name}">\n${escapeLabels(text)}\n</untrusted_content>`;
}

/** Escapes the opening bracket of anything that looks like the label, and leaves all other text as it is. */
export function escapeLabels(text: string): string {
  return text.replace(labelLookalike, "&lt;");
}

function spell(word: string): string {
  return [...word].map((letter) => `[${letter}${lookalike}]`).join(`[${unseen}]*`);
}
