import { expect, test } from "vitest";
import { defaultCapacity } from "../../src/host/capacity.js";

test.each([
  [8, 32_768, 16],
  [0.5, 32_768, 1],
  [64, 1024, 3],
  [2, 128, 1],
])("%s CPUs and %s MiB give %s slots", (cpus, megabytes, concurrency) => {
  expect(defaultCapacity({ cpus, memoryBytes: megabytes * 2 ** 20 })).toEqual({
    concurrency,
    memoryMb: megabytes * 0.75,
  });
});
