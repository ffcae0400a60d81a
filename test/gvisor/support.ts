import { findProgram } from "../../src/host/setup/host.js";

export const hasRunsc = process.platform === "linux" && findProgram("runsc") !== undefined;
