import type { ToolContent } from "../../../contract/tool.js";

/** What can be scaled down for a model (fit-images.ts). */
export const imageBounds = { count: 4, bytes: 8 * 1024 * 1024, pixels: 25_000_000 } as const;

export const imageAdvice = `A result shows at most ${imageBounds.count} PNG or JPEG images, each up to 8 MiB and 25 million pixels.`;

const pngStart = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

/**
 * An image part, if the bytes are a PNG or JPEG within the bounds. The bytes decide, since a program chooses the name.
 */
export function imagePart(bytes: Buffer): ToolContent | undefined {
  if (bytes.length > imageBounds.bytes) return undefined;
  const image = measure(bytes);
  const [width = 0, height = 0] = image?.sides ?? [];
  if (!image || width * height < 1 || width * height > imageBounds.pixels) return undefined;
  return { type: "image", data: bytes.toString("base64"), mimeType: image.mimeType };
}

interface Measured {
  mimeType: string;
  sides: number[];
}

export function measure(bytes: Buffer): Measured | undefined {
  return measurePng(bytes) ?? measureJpeg(bytes);
}

function measurePng(bytes: Buffer): Measured | undefined {
  // A run killed while saving leaves a file with no end.
  if (bytes.length < 45 || !bytes.subarray(0, 16).equals(pngStart) || !bytes.includes("IEND", -12)) return undefined;
  return { mimeType: "image/png", sides: [bytes.readUInt32BE(16), bytes.readUInt32BE(20)] };
}

function measureJpeg(bytes: Buffer): Measured | undefined {
  if (bytes[0] !== 0xff || bytes[1] !== 0xd8 || bytes.lastIndexOf("ffd9", undefined, "hex") < 0) return undefined;
  for (let at = 2; at + 9 <= bytes.length && bytes[at] === 0xff; at += 2 + bytes.readUInt16BE(at + 2)) {
    const startsFrame = [0xc0, 0xc1, 0xc2].includes(bytes.readUInt8(at + 1));
    if (startsFrame) return { mimeType: "image/jpeg", sides: [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)] };
  }
  return undefined;
}
