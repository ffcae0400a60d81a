import { expect, test } from "vitest";
import { Queue } from "../../src/run/queue.js";

test("admits in order of arrival, and refuses beyond its length", async () => {
  const queue = new Queue({ slots: 1, memoryMb: 100, waiting: 2 });
  const order = [];
  const leave = await queue.enter(1);
  const waiting = ["a", "b"].map((name) => queue.enter(1).then((next) => [order.push(name), next()]));
  await expect(queue.enter(1)).rejects.toMatchObject({ code: "busy", retryAfterSeconds: 1 });
  leave();
  await Promise.all(waiting);
  expect([order, queue.running, queue.queued]).toEqual([["a", "b"], 0, 0]);
});

test("holds a run back for memory, and lets no later one pass it", async () => {
  const queue = new Queue({ slots: 4, memoryMb: 100, waiting: 4 });
  const leave = await queue.enter(60);
  const waiting = [queue.enter(60), queue.enter(1)];
  expect([queue.running, queue.queued]).toEqual([1, 2]);
  leave();
  await Promise.all(waiting);
  expect(queue.running).toBe(2);
});

test("runs a request larger than the budget alone", async () => {
  const queue = new Queue({ slots: 4, memoryMb: 100, waiting: 4 });
  await queue.enter(500);
  void queue.enter(1);
  expect([queue.running, queue.queued]).toEqual([1, 1]);
});

test("a cancelled waiter leaves, and those behind it move up", async () => {
  const queue = new Queue({ slots: 4, memoryMb: 100, waiting: 4 });
  const cancel = new AbortController();
  await queue.enter(60);
  const [large, small] = [queue.enter(60, cancel.signal), queue.enter(1)];
  cancel.abort();
  expect([await large, typeof (await small), queue.running]).toEqual([null, "function", 2]);
});
