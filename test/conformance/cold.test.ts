import { testProbes } from "./support.js";

await testProbes({ warm: false }, /Limits|outlives/);
