import { expect, it } from "vitest";
import { describeDefences } from "../../../../src/entrances/http/console/defences.js";

it("marks nothing on a host that has every defence", () => {
  const defences = describeDefences(
    { problem: null, backend: "bwrap", cgroups: { version: 2 }, warm: { enabled: true } },
    true,
  );
  expect(defences.filter(({ full }) => !full)).toEqual([]);
});

it("marks what a host lacks, with the reason", () => {
  const cgroups = { version: null, reason: "No cgroup is delegated." } as const;
  const defences = describeDefences(
    { problem: null, backend: "bwrap", cgroups, warm: { enabled: false, reason: "Refused." } },
    false,
  );
  expect(defences.filter(({ full }) => !full)).toMatchObject([
    { name: "Memory", detail: expect.stringMatching(/watchdog.*No cgroup is delegated/) },
    { name: "Warm start", detail: expect.stringContaining("Refused.") },
    { name: "Callers", detail: expect.stringContaining("No API keys") },
  ]);
});

it("claims no sandbox on a host where none works", () => {
  const state = { problem: "No bwrap.", backend: "bwrap", cgroups: { version: 2 }, warm: { enabled: true } } as const;
  expect(describeDefences(state, true)[0]).toEqual({
    name: "Sandbox",
    full: false,
    detail: "No program can start now.",
  });
});
