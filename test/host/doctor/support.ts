import type { HostFacts } from "../../../src/host/doctor/facts.js";
import { managers } from "../../../src/host/setup/managers.js";

/** A Debian host on which all is well. */
export const healthy: HostFacts = {
  platform: "linux",
  root: false,
  manager: managers[0],
  missing: [],
  hasCjkFont: true,
  container: null,
  systemd: true,
  hasSysAdmin: false,
  underSeccomp: false,
  apparmorProfile: null,
  apparmorRestrictsUserns: false,
  usernsSwitch: null,
  coveredProc: [],
  namespaceError: null,
};
