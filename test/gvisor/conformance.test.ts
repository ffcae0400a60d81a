import { test } from "vitest";
import { testProbes } from "../conformance/support.js";
import { hasRunsc } from "./support.js";

if (hasRunsc) await testProbes({ backend: "gvisor", warm: true });
else test.skip("the probes need runsc");
