import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { decodeText } from "../../contract/text.js";
import { SettingsError } from "./error.js";

/** The keys and values of a config file. YAML's parser reads JSON too, and forgives comments and trailing commas. */
export function readConfigFile(path: string): Record<string, unknown> {
  const text = decodeText(readBytes(path));
  if (text === null || text.includes("\0")) throw new SettingsError(`${path} is not UTF-8 text. Save it as UTF-8.`);
  // A copy that failed must not start the service with no keys and no policy.
  if (text.trim() === "") throw new SettingsError(`${path} is empty. For no settings, put {} in it.`);
  const value = parseYaml(tidy(text), path) ?? {};
  if (typeof value !== "object" || Array.isArray(value)) {
    throw new SettingsError(`${path} must hold settings as YAML or JSON, such as "port: 8700".`);
  }
  return value as Record<string, unknown>;
}

/** Puts the file and line before a message that starts with a setting's path, such as `keys.ci.mode`, if it is there. */
export function locateIn(path: string, message: string, field = /^[\w.[\]-]+/.exec(message)?.[0] ?? ""): string {
  try {
    const { document, lineCounter, yaml } = parseDocument(tidy(decodeText(readBytes(path)) ?? ""));
    let [node, start]: [unknown, number | undefined] = [document.contents, undefined];
    for (const part of field.split(/[.[\]]+/)) {
      const pair = yaml.isMap(node) ? node.items.find(({ key }) => `${key}` === part) : undefined;
      const found = pair ? pair.key : yaml.isSeq(node) ? node.items[Number.parseInt(part, 10)] : undefined;
      if (!yaml.isNode(found)) break;
      [node, start] = [pair ? pair.value : found, found.range?.[0]];
    }
    return start === undefined ? message : `${path}, line ${lineCounter.linePos(start).line}: ${message}`;
  } catch {
    return message;
  }
}

function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new SettingsError(`Cannot read the config file ${path}: ${(error as Error).message}.`);
  }
}

/** Mends line ends, no-break spaces that a web page put in the layout, and JSON's comment lines. Lines keep their numbers. */
function tidy(text: string): string {
  const plain = text
    .replace(/\r\n?/g, "\n")
    .replace(/^[ \u00a0]*(?:-|"?[\w.-]+"?[ \u00a0]*:)?[ \u00a0]*/gm, (start) => start.replaceAll("\u00a0", " "));
  return /^\s*[{/]/.test(plain) ? plain.replace(/^[ \t]*\/\/.*$/gm, "") : plain;
}

function parseDocument(text: string) {
  // Loaded here, because most commands run with no config file.
  const yaml: typeof import("yaml") = createRequire(import.meta.url)("yaml");
  const lineCounter = new yaml.LineCounter();
  // A pretty error would quote the line, which may hold a key.
  const document = yaml.parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  return { document, lineCounter, yaml };
}

function parseYaml(text: string, path: string): unknown {
  const { document, lineCounter } = parseDocument(text);
  const problem = document.errors[0] ?? document.warnings[0];
  if (problem)
    throw new SettingsError(
      `${path}, line ${lineCounter.linePos(problem.pos[0]).line}: ${withoutSource(problem.message)}.`,
    );
  try {
    return document.toJS();
  } catch (error) {
    throw new SettingsError(`${path}: ${withoutSource((error as Error).message)}.`);
  }
}

/** Some of the parser's messages end in the text that it stumbled on. */
function withoutSource(message: string): string {
  return message.replace(/: .*/s, ". Put the value in quotes if it is text");
}
