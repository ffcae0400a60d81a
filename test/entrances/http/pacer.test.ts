import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { createPacer } from "../../../src/entrances/http/pacer.js";

test("starts a lone request at once, and a crowd one a turn, in order", async () => {
  const pace = createPacer();
  const started = [];
  for (const name of ["a", "b", "c"]) pace(() => started.push(name));
  expect(started).toEqual(["a"]);
  await nextTurn();
  expect(started).toEqual(["a", "b"]);
  await nextTurn();
  await nextTurn();
  pace(() => started.push("d"));
  expect(started).toEqual(["a", "b", "c", "d"]);
});
