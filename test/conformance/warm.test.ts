import { testProbes } from "./support.js";

await testProbes({ warm: true });
