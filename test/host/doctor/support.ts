import type { HostFacts } from "../../../src/host/doctor/facts.js";

/** A Debian host on which all is well. */
export const healthy: HostFacts = {
  platform: "linux",
  root: false,
  apt: true,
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
