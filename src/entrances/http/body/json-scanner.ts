import { Refusal } from "../../../contract/errors.js";
import { bounds } from "../../../contract/limits.js";
import { act, at, transitions } from "./json-grammar.js";

/** Outside `data`, every value is built in memory, where `{}` takes twenty times its text. */
const maxValues = 100_000;
const byteOrderMark = [0xef, 0xbb, 0xbf];
const brace = 0x7b;

/**
 * Checks JSON as it arrives, and finds the text of one member, `data`, which then need never be parsed.
 * Bad syntax, deep nesting and floods of values are refused at the byte that shows them.
 */
export class JsonScanner {
  readonly #dataPath: readonly string[] | undefined;
  readonly #field: string | undefined;
  /** The opening bracket of each container that we are in. */
  readonly #open: number[] = [];
  #state: number = at.value;
  #offset = 0;
  #values = 0;
  #inKey = false;
  /** The key being read, if it may be a step of the path to `data`. */
  #key: string | undefined;
  /** How many steps of that path the keys around us match. */
  #matched = 0;
  #inData = false;
  #data: { start: number; end: number } | undefined;

  /** `field` is the form field that the text came in, when it is not the whole body. */
  constructor(dataPath?: readonly string[], field?: string) {
    this.#dataPath = dataPath;
    this.#field = field;
  }

  add(chunk: Uint8Array): void {
    let state = this.#state;
    for (let i = 0; i < chunk.length; i++) {
      if (state === at.string && this.#key === undefined) i = skipText(chunk, i);
      const byte = chunk[i] as number;
      const next = transitions[state * 256 + byte] as number;
      if (this.#key !== undefined && this.#key.length < 128) this.#key += String.fromCharCode(byte);
      if (next !== state) state = this.#step(state, next, byte, this.#offset + i);
    }
    this.#state = state;
    this.#offset += chunk.length;
  }

  /** Where the text of `data` lies, if there was any. */
  end(): { start: number; end: number } | undefined {
    if (transitions[this.#state * 256 + 0x20] === act.numberEnd) this.#state = this.#endValue(this.#offset);
    if (this.#state === at.afterValue && this.#open.length === 0) return this.#data;
    return this.#refuse(this.#values === 0 && !this.#data ? "it is empty" : "it ends before it is complete");
  }

  #step(state: number, next: number, byte: number, position: number): number {
    if (next === at.error) return this.#unexpected(state, byte, position);
    if (state <= at.valueOrEnd && next !== act.close) this.#beginValue(position);
    switch (next) {
      case at.afterValue:
        return this.#endValue(position + 1);
      case act.numberEnd: {
        const after = this.#endValue(position);
        const following = transitions[after * 256 + byte] as number;
        return following === after ? after : this.#step(after, following, byte, position);
      }
      case act.quote:
        this.#inKey = state >= at.key;
        if (this.#inKey && this.#mayLeadToData()) this.#key = '"';
        return at.string;
      case act.stringEnd:
        return this.#inKey ? this.#endKey() : this.#endValue(position + 1);
      case act.open:
        this.#enter(byte);
        return byte === brace ? at.keyOrEnd : at.valueOrEnd;
      case act.close:
        // In ASCII, each closing bracket comes two after its opening one.
        if (this.#open.pop() !== byte - 2) return this.#unexpected(state, byte, position);
        this.#matched = Math.min(this.#matched, this.#open.length);
        return this.#endValue(position + 1);
      case act.comma:
        if (this.#open.length === 0) return this.#unexpected(state, byte, position);
        return this.#open.at(-1) === brace ? at.key : at.value;
      default:
        return next;
    }
  }

  #beginValue(position: number): void {
    if (this.#inData) return;
    if (this.#matched === this.#dataPath?.length) {
      if (this.#data) throw new Refusal("invalid_request", "data is given twice.", { field: "data" });
      this.#inData = true;
      this.#data = { start: position, end: position };
    } else if (++this.#values > maxValues) {
      const message = `${this.#subject} holds more than ${maxValues} values. Send bulk data as an input.`;
      throw new Refusal("invalid_request", message, { field: this.#field });
    }
  }

  #endValue(end: number): number {
    if (this.#inData && this.#data && this.#open.length === this.#dataPath?.length) {
      this.#data.end = end;
      this.#inData = false;
    }
    return at.afterValue;
  }

  #enter(bracket: number): void {
    // What is not `data` gets room for an envelope around a value as deep.
    const around = this.#inData ? (this.#dataPath?.length ?? 0) : 8;
    if (this.#open.push(bracket) - around <= bounds.dataDepth) return;
    const message = `${this.#inData ? "data" : this.#subject} nests more than ${bounds.dataDepth} deep.`;
    throw new Refusal("invalid_request", message, { field: this.#inData ? "data" : this.#field });
  }

  #mayLeadToData(): boolean {
    return this.#open.length <= (this.#dataPath?.length ?? 0) && this.#matched >= this.#open.length - 1;
  }

  #endKey(): number {
    if (this.#key !== undefined) {
      const step = this.#open.length - 1;
      const matches = this.#key.length < 128 && JSON.parse(this.#key) === this.#dataPath?.[step];
      this.#matched = matches ? step + 1 : step;
      this.#key = undefined;
    }
    return at.colon;
  }

  #unexpected(state: number, byte: number, position: number): number {
    if (state === at.value && this.#values === 0 && !this.#data && byte === byteOrderMark[position]) return state;
    const shown =
      byte > 0x20 && byte < 0x7f ? `'${String.fromCharCode(byte)}'` : `0x${byte.toString(16).padStart(2, "0")}`;
    return this.#refuse(`unexpected ${shown} at byte ${position}${hintFor(state, byte, position)}`);
  }

  #refuse(problem: string): never {
    throw new Refusal("invalid_request", `${this.#subject} is not valid JSON: ${problem}.`, { field: this.#field });
  }

  get #subject(): string {
    return this.#field ?? "The body";
  }
}

/** Most of a large body is the inside of strings. Stops at a byte that matters there, or at the chunk's last. */
function skipText(chunk: Uint8Array, from: number): number {
  const last = chunk.length - 1;
  for (let i = from; i < last; i++) {
    const byte = chunk[i] as number;
    if (byte === 0x22 || byte === 0x5c || byte < 0x20) return i;
  }
  return last;
}

function hintFor(state: number, byte: number, position: number): string {
  const char = String.fromCharCode(byte);
  if (position < 2 && (byte === 0 || byte >= 0xfe)) return ". It looks like UTF-16; send UTF-8";
  if (state === at.string) return ". Inside a string, write a line break as \\n and a tab as \\t";
  if (state > at.string && char !== "I") return "";
  if ("NI".includes(char)) return ". JSON has no NaN, Infinity or None; send null";
  if ("]}".includes(char) && (state === at.value || state === at.key)) return ". JSON allows no comma before it";
  if (char === "/" || char === "#") return ". JSON has no comments";
  return char === "'" || byte === 0xe2 ? ". Strings need straight double quotes" : "";
}
