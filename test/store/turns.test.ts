import { expect, test } from "vitest";
import { createTurns } from "../../src/store/turns.js";

test("serves in order of arrival, skips one who left, and refuses beyond the line's length", async () => {
  const inTurn = createTurns({ atOnce: 1, waiting: 3, busy: "Full." });
  const served: string[] = [];
  const join = (name: string, signal?: AbortSignal) => inTurn(async () => served.push(name), signal);
  const leaving = new AbortController();

  const all = [
    inTurn(() => Promise.reject(new Error("Failed."))),
    join("a"),
    join("b", leaving.signal),
    join("c"),
    join("d"),
  ];
  leaving.abort(new Error("Left."));
  const outcomes = await Promise.all(all.map((turn) => turn.then(() => "served").catch((error) => error.message)));
  await join("e");

  expect(outcomes).toEqual(["Failed.", "served", "Left.", "served", "Full."]);
  expect(served).toEqual(["a", "c", "e"]);
});
