/** A text that lies on disk. */
export interface LargeText {
  /** It then needs no escapes. */
  isBase64: boolean;
  whole(): string;
  pieces(): AsyncIterable<string>;
}

const known = new WeakMap<object, Map<string, LargeText>>();

/** Gives an object a field that reads as any other. What sends the object on can take it in pieces instead. */
export function setLargeText<Holder extends object, Key extends string>(
  holder: Holder,
  key: Key,
  text: LargeText,
): Holder & Record<Key, string> {
  known.set(holder, (known.get(holder) ?? new Map()).set(key, text));
  return Object.defineProperty(holder, key, { get: text.whole, enumerable: true }) as Holder & Record<Key, string>;
}

export function largeTextOf(holder: object, key: string): LargeText | undefined {
  return known.get(holder)?.get(key);
}

/** No piece ends in half of a character. */
export function* slicesOf(text: string, size = 65_536): Generator<string> {
  for (let [start, end] = [0, 0]; start < text.length; start = end) {
    end = start + size + Number(/[\ud800-\udbff]/.test(text.charAt(start + size - 1)));
    yield text.slice(start, end);
  }
}
