import { testProbes } from "./support.js";

await testProbes({ warm: false, cgroups: false });
