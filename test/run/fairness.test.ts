import { afterAll, expect, test } from "vitest";
import { bash, callerOf, keyOf, keysFor, operatorOf } from "../support/callers.js";
import { startService } from "../support/index.js";

const service = await startService({
  concurrency: 2,
  queue: 2,
  memory_budget_mb: 1000,
  keys: keysFor({ ada: {}, bob: {} }),
});
afterAll(() => service.close());

const [ada, bob] = ["ada", "bob"].map((name) => callerOf(service, keyOf(name)));
const operator = operatorOf(service);

/** Ada's runs, each sent when the one before is in its state. They sleep until they are cancelled. */
async function occupy(memory_mb: number, states: string[]) {
  const answers = [];
  for (const index of states.keys()) {
    answers.push(ada.run(bash("sleep 50", { limits: { memory_mb } })));
    await operator.runs(...states.slice(0, index + 1));
  }
  return answers;
}

async function cancelAll() {
  for (const { id } of (await operator.list("runs")).reverse()) await operator.call("DELETE", `/runs/${id}`);
}

const small = bash("echo hello", { limits: { memory_mb: 64 } });

test("a key that fills the queue gives a place to another, whose run starts when one has ended", async () => {
  const answers = await occupy(64, ["running", "running", "queued", "queued"]);
  expect((await ada.run(small)).status).toBe(429);

  const answer = bob.run(small);
  const displaced = await answers[3];
  expect([displaced.status, displaced.headers.get("retry-after")]).toEqual([429, "1"]);
  const [first] = await operator.runs("running", "running", "queued", "queued");
  await ada.call("DELETE", `/runs/${first.id}`);
  expect((await answer).body.stdout).toBe("hello\n");

  await cancelAll();
  expect((await Promise.all(answers)).map(({ outcome }) => outcome)).toEqual([...Array(3).fill("cancelled"), "busy"]);
});

test("a key's large runs do not hold back another's small one", async () => {
  const answers = await occupy(800, ["running", "queued", "queued"]);
  expect((await bob.run(small)).body.stdout).toBe("hello\n");
  await operator.runs("running", "queued", "queued");
  await cancelAll();
  await Promise.all(answers);
});
