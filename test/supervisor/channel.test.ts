import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeFrame, FrameReader } from "../../supervisor/channel.js";
import { Init } from "../../supervisor/init.js";

test("frames arrive whole, wherever the stream is cut", () => {
  const frame = fc.tuple(fc.string({ unit: "grapheme" }), fc.uint8Array());
  const property = fc.property(fc.array(frame), fc.integer({ min: 1, max: 80 }), (frames, size) => {
    const stream = Buffer.concat(frames.map(([text, payload]) => encodeFrame({ text: [text] }, payload)));
    const [reader, found] = [new FrameReader(), []];
    for (let at = 0; at < stream.length; at += size) found.push(...reader.take(stream.subarray(at, at + size)));
    expect(found.map(({ fields, payload }) => [fields.get("text")[0], new Uint8Array(payload)])).toEqual(frames);
  });
  fc.assert(property, { seed: 11 });
});

test.each([
  ["bytes that are no frame", Buffer.from("not a frame at all"), "not a frame"],
  ["a frame too large to hold", Buffer.from("0000000099999999"), "not a frame"],
  ["an answer to another question", encodeFrame({ type: ["ended"], status: [0] }), "not asked for"],
])("an init that sends %s is killed", async (_, bytes, problem) => {
  const [input, output] = [new PassThrough(), new PassThrough()];
  let kills = 0;
  output.write(encodeFrame({ type: ["waiting"], pid: [2] }));
  const createMeter = async () => ({ admit: async () => {} });
  const init = await Init.attach({ input, output, createMeter, kill: () => kills++, whenDead: async () => "" });
  const answer = init.ask({ type: ["changes"] }, "done");
  output.write(bytes);
  await expect(answer).rejects.toThrow(problem);
  expect(kills).toBe(1);
});
