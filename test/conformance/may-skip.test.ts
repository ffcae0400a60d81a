import { expect, test } from "vitest";
import { guarantees } from "../../conformance/suite.js";
import { exemptionOf, exemptions } from "./may-skip.js";

const probes = guarantees.flatMap(({ probes }) => probes);
const host = { linux: true, x64: true, root: true, underSeccomp: false, ipv6: true, vsock: true };
const exempt = (conditions) => probes.filter((probe) => exemptionOf(probe, conditions)).map(({ id }) => id);

test("the list of probes that may be skipped names only real ones", () => {
  const real = probes.map(({ id }) => id);
  expect(exemptions.flatMap(({ ids }) => ids).filter((id) => !real.includes(id))).toEqual([]);
});

test("as root on Linux, every probe must run on the warm path, and all but the template's on the cold one", () => {
  expect(exempt({ ...host, warm: true })).toEqual([]);
  expect(exempt({ ...host, warm: false })).toEqual(probes.filter(({ only }) => only === "warm").map(({ id }) => id));
});
