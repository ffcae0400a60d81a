import { Transform } from "node:stream";

/**
 * Holds chunks back until a line has ended, or is over `maxBytes`. The SDK copies all that it holds at each chunk, so
 * without this a message of 30 MB takes it many seconds.
 */
export function wholeLines(maxBytes: number): Transform {
  let held: Buffer[] = [];
  let size = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      held.push(chunk);
      size += chunk.length;
      if (!chunk.includes("\n") && size <= maxBytes) return done();
      const lines = Buffer.concat(held);
      held = [];
      size = 0;
      done(null, lines);
    },
  });
}
