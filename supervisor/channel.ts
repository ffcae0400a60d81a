/**
 * Frames to and from init (init/channel.py): two lengths of eight digits, then `key=value` fields that each end in NUL,
 * then a payload.
 */

export type Fields = Record<string, readonly (string | number)[]>;

export interface Frame {
  fields: Map<string, string[]>;
  payload: Buffer;
}

const HEAD_BYTES = 16;
/** The largest honest ones are a sample of a thousand processes, and a list of changes. */
const [MAX_FIELDS_BYTES, MAX_PAYLOAD_BYTES] = [256 * 1024, 32 * 1024 * 1024];

export function encodeFrame(fields: Fields, payload?: Uint8Array): Buffer {
  let text = "";
  for (const [key, values] of Object.entries(fields)) {
    for (const value of values) {
      if (`${value}`.includes("\0")) throw new Error(`the field ${key} holds a NUL character`);
      text += `${key}=${value}\0`;
    }
  }
  const lengths = [Buffer.byteLength(text), payload?.length ?? 0].map((length) => `${length}`.padStart(8, "0"));
  const head = Buffer.from(lengths.join("") + text);
  return payload ? Buffer.concat([head, payload]) : head;
}

/** Cuts a stream into frames. Init is treated as hostile: bytes that are no frame, or too large a one, throw. */
export class FrameReader {
  #chunks: Buffer[] = [];
  #held = 0;
  #needed = HEAD_BYTES;

  *take(chunk: Buffer): Generator<Frame> {
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    if (this.#held < this.#needed) return;
    let rest = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    for (;;) {
      const [fieldsEnd, end] = rest.length < HEAD_BYTES ? [0, HEAD_BYTES] : endsOf(rest);
      this.#needed = end;
      if (rest.length < end) break;
      yield {
        fields: parseFields(rest.toString("utf8", HEAD_BYTES, fieldsEnd)),
        payload: rest.subarray(fieldsEnd, end),
      };
      rest = rest.subarray(end);
    }
    this.#chunks = rest.length > 0 ? [rest] : [];
    this.#held = rest.length;
  }
}

function endsOf(frame: Buffer): [fields: number, payload: number] {
  const head = frame.toString("latin1", 0, HEAD_BYTES);
  const [fields, payload] = [Number(head.slice(0, 8)), Number(head.slice(8))];
  if (!/^\d+$/.test(head) || fields > MAX_FIELDS_BYTES || payload > MAX_PAYLOAD_BYTES) {
    throw new Error("init sent something that is not a frame");
  }
  return [HEAD_BYTES + fields, HEAD_BYTES + fields + payload];
}

function parseFields(text: string): Frame["fields"] {
  const fields: Frame["fields"] = new Map();
  for (const field of text.split("\0").slice(0, -1)) {
    const key = field.slice(0, field.indexOf("="));
    const values = fields.get(key) ?? [];
    values.push(field.slice(key.length + 1));
    fields.set(key, values);
  }
  return fields;
}

export const textOf = ({ fields }: Frame, key: string): string => fields.get(key)?.[0] ?? "";
