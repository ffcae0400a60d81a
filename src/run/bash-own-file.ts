// Not the policy's shell parser: this sees every script, of any size, on the event loop, so it makes one pass and no tree.

const OWN_FILE = /\$\{?[#!]?(?:0|BASH_SOURCE|BASH_ARGV0)/;
const HERE_DOCUMENT = /<<-?[ \t]*(?<word>'[^'\n]{0,256}'|"[^"\n]{0,256}"|[^\s;&|<>()]{1,256})/;
const TOKEN = new RegExp(
  [`(?<own>${OWN_FILE.source})`, "<<<", HERE_DOCUMENT.source, /\\.|\$?\(\(?|\$'|(?<![^\s;&|(])#|["')\n]/.source].join(
    "|",
  ),
  "gs",
);

/** Whether a script expands `$0` or `BASH_SOURCE`. Comments, single quotes and quoted here-documents expand nothing. */
export function namesOwnFile(script: string): boolean {
  if (!OWN_FILE.test(script)) return false;
  const open: string[] = [];
  const delimiters: string[] = [];
  let at = 0;
  for (let match = next(TOKEN, script, at); match; match = next(TOKEN, script, at)) {
    const [token, inside] = [match[0], open.at(-1)];
    at = match.index + token.length;
    if (match.groups?.own) return true;
    if (token === '"' && inside === '"') open.pop();
    else if (token === '"' || token === "$(") open.push(token);
    else if (inside === '"' && token !== "$((") at = match.index + (token.startsWith("\\") ? 2 : 1);
    else if (token.endsWith("((")) open.push("(", "((");
    else if (token === "(") open.push(inside === "((" ? inside : token);
    else if (token === ")") open.pop();
    else if (token === "#") at = next(/\n/g, script, at)?.index ?? script.length;
    else if (token === "'") at = after(/'/g, script, at);
    else if (token === "$'") at = after(/(?<!\\)(\\\\)*'/g, script, at);
    else if (match.groups?.word && inside !== "((") delimiters.push(match.groups.word);
    else if (token === "\n") {
      for (const word of delimiters.splice(0)) {
        const [start, delimiter] = [at, word.replace(/['"\\]/g, "")];
        at = afterLine(delimiter, script, at);
        if (delimiter === word && OWN_FILE.test(script.slice(start, at).replace(/\\./gs, " "))) return true;
      }
    }
  }
  return false;
}

function next(pattern: RegExp, text: string, from: number): RegExpExecArray | null {
  pattern.lastIndex = from;
  return pattern.exec(text);
}

function after(pattern: RegExp, text: string, from: number): number {
  return next(pattern, text, from) ? pattern.lastIndex : text.length;
}

function afterLine(line: string, text: string, from: number): number {
  for (let start = from; start < text.length; ) {
    const end = after(/\n/g, text, start);
    if (text.slice(start, end).trim() === line) return end;
    start = end;
  }
  return text.length;
}
