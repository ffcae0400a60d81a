export interface Token {
  kind: string | null;
  text: string;
}

// Colouring runs at every key press, so longer text, such as a pasted data file, is not coloured.
const longestColoured = 50_000;

const quoted = String.raw`"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?`;

const grammars: Record<string, { comment: string; string: string; keywords: string }> = {
  python: {
    comment: "#.*",
    string: `"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|${quoted}`,
    keywords:
      "and as assert async await break class continue def del elif else except False finally for from global if " +
      "import in is lambda None nonlocal not or pass raise return True try while with yield",
  },
  node: {
    comment: String.raw`//.*|/\*[^]*?(?:\*/|$)`,
    string: `\`[^\`]*\`?|${quoted}`,
    keywords:
      "async await break case catch class const continue default delete do else export extends false finally for " +
      "from function if import in instanceof let new null of return switch this throw true try typeof var while yield",
  },
  bash: {
    comment: String.raw`(?<!\S)#.*`,
    string: quoted,
    keywords: "case do done elif else esac export fi for function if in local return then until while",
  },
};

/** Splits a program into lines of tokens. Joined again, they are exactly the program. */
export function highlight(code: string, language: string): Token[][] {
  const lines: Token[][] = [[]];
  for (const { kind, text } of tokenize(code, language)) {
    text.split("\n").forEach((part, index) => {
      if (index > 0) lines.push([]);
      if (part) lines.at(-1)?.push({ kind, text: part });
    });
  }
  return lines;
}

function* tokenize(code: string, language: string): Generator<Token> {
  let end = 0;
  const grammar = Object.hasOwn(grammars, language) ? grammars[language] : undefined;
  if (grammar && code.length <= longestColoured) {
    const kinds = {
      comment: grammar.comment,
      string: grammar.string,
      keyword: String.raw`\b(?:${grammar.keywords.replaceAll(" ", "|")})\b`,
      number: String.raw`\b\d[\w.]*`,
      call: String.raw`\b\w+(?=\()`,
    };
    const pattern = Object.entries(kinds).map(([kind, source]) => `(?<${kind}>${source})`);
    for (const match of code.matchAll(new RegExp(pattern.join("|"), "g"))) {
      yield { kind: null, text: code.slice(end, match.index) };
      yield { kind: Object.keys(kinds).find((kind) => match.groups?.[kind]) ?? null, text: match[0] };
      end = match.index + match[0].length;
    }
  }
  yield { kind: null, text: code.slice(end) };
}
