import { testProbes } from "./support.js";

await testProbes({ warm: true, cgroups: false }, /Limits|warm run/);
