import type { ToolContent } from "../../../contract/tool.js";

/** A model's API refuses a whole conversation over one image that it cannot take, so these bounds are cautious. */
export const imageBounds = { count: 4, bytes: 1024 * 1024, pixels: 8000 } as const;

export const imageAdvice =
  `A result shows at most ${imageBounds.count} PNG or JPEG images, ` +
  `each up to 1 MiB and ${imageBounds.pixels} pixels a side.`;

const pngStart = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");

/**
 * An image part, if the bytes are a PNG or JPEG within the bounds. The bytes decide, since a program chooses the name.
 */
export function imagePart(bytes: Buffer): ToolContent | undefined {
  if (bytes.length > imageBounds.bytes) return undefined;
  const image = measurePng(bytes) ?? measureJpeg(bytes);
  if (!image?.sides.every((side) => side >= 1 && side <= imageBounds.pixels)) return undefined;
  return { type: "image", data: bytes.toString("base64"), mimeType: image.mimeType };
}

interface Measured {
  mimeType: string;
  sides: number[];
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
