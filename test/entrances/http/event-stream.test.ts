import { Writable } from "node:stream";
import { createParser } from "eventsource-parser";
import { afterEach, expect, test, vi } from "vitest";
import { EventStream } from "../../../src/entrances/http/event-stream.js";

/** A reader that takes nothing until `release`. */
function slowReader() {
  const events = [];
  const parser = createParser({
    onEvent: ({ event, data }) => events.push({ event, ...JSON.parse(data) }),
    onComment: (comment) => events.push({ comment }),
  });
  let held = [];
  const outgoing = new Writable({
    write(chunk, _encoding, done) {
      parser.feed(String(chunk));
      if (held) held.push(done);
      else done();
    },
  });
  const release = () => {
    const waiting = held;
    held = undefined;
    for (const done of waiting) done();
  };
  Object.assign(outgoing, { writeHead: () => Object.assign(outgoing, { headersSent: true }) });
  return { outgoing, events, release };
}

afterEach(() => vi.useRealTimers());

test("holds a slow reader's output as text in few events, and loses none of it", async () => {
  const { outgoing, events, release } = slowReader();
  const stream = new EventStream(outgoing);
  const lines = Array.from({ length: 50_000 }, (_, n) => `${n}\n`);
  for (const text of lines) for (const type of ["stdout", "stderr"]) stream.report({ type, text });
  expect(outgoing.writableLength).toBeLessThan(100_000);
  release();
  stream.end("result", {});
  await expect.poll(() => events.at(-1).event).toBe("result");
  expect(events.length).toBeLessThan(3000);
  for (const type of ["stdout", "stderr"]) {
    expect(events.flatMap(({ event, text }) => (event === type ? text : [])).join("")).toBe(lines.join(""));
  }
});

test("keeps a silent run's connection alive until the result", async () => {
  vi.useFakeTimers();
  const { outgoing, events, release } = slowReader();
  release();
  const stream = new EventStream(outgoing);
  stream.report({ type: "started", id: "run_1" });
  await vi.advanceTimersByTimeAsync(25_000);
  stream.end("result", {});
  expect(events.map(({ event, comment }) => event ?? comment)).toEqual(["started", "alive", "alive", "result"]);
  expect(vi.getTimerCount()).toBe(0);
});
