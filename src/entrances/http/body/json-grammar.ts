/** JSON's grammar as a table, so that text is checked a byte at a time with no value built. */

/** States that the scanner acts on. Those inside numbers, escapes and words follow them in the table. */
export const at = {
  error: 0,
  value: 1,
  valueOrEnd: 2,
  key: 3,
  keyOrEnd: 4,
  colon: 5,
  afterValue: 6,
  string: 7,
} as const;

/** Table entries from `open` on are not states, but work for the scanner. */
export const act = { open: 250, close: 251, comma: 252, quote: 253, stringEnd: 254, numberEnd: 255 } as const;

/** The next state or action is `transitions[state * 256 + byte]`. */
export const transitions: Uint8Array = buildTable();

function buildTable(): Uint8Array {
  const table = new Uint8Array(64 * 256);
  let states: number = at.string;
  const newState = () => ++states;
  const on = (from: number[], chars: string, to: number) => {
    for (const state of from) for (const char of chars) table[state * 256 + char.charCodeAt(0)] = to;
    return to;
  };
  const value = [at.value, at.valueOrEnd];
  const digits = "0123456789";

  for (let state: number = at.value; state <= at.afterValue; state++) on([state], " \t\r\n", state);
  on(value, "{[", act.open);
  on([at.valueOrEnd, at.afterValue], "]", act.close);
  on([at.keyOrEnd, at.afterValue], "}", act.close);
  on([at.afterValue], ",", act.comma);
  on([at.colon], ":", at.value);

  on([...value, at.key, at.keyOrEnd], '"', act.quote);
  table.fill(at.string, at.string * 256 + 0x20, (at.string + 1) * 256);
  on([at.string], '"', act.stringEnd);
  const escaped = on([at.string], "\\", newState());
  on([escaped], '"\\/bfnrt', at.string);
  let hex = on([escaped], "u", newState());
  for (let left = 3; left >= 0; left--) hex = on([hex], `${digits}abcdefABCDEF`, left > 0 ? newState() : at.string);

  for (const word of ["true", "false", "null"]) {
    let from: number[] = value;
    for (const char of word.slice(0, -1)) from = [on(from, char, newState())];
    on(from, word.slice(-1), at.afterValue);
  }

  const minus = on(value, "-", newState());
  const zero = on([...value, minus], "0", newState());
  const whole = on([...value, minus], digits.slice(1), newState());
  const point = on([zero, whole], ".", newState());
  const fraction = on([point], digits, newState());
  const e = on([zero, whole, fraction], "eE", newState());
  const exponent = on([e, on([e], "+-", newState())], digits, newState());
  for (const state of [whole, fraction, exponent]) on([state], digits, state);
  on([zero, whole, fraction, exponent], " \t\r\n,]}", act.numberEnd);
  return table;
}
