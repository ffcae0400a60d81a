#!/usr/bin/env node
import { existsSync } from "node:fs";

const entry = new URL("../dist/src/entrances/cli/main.js", import.meta.url);
if (existsSync(entry)) {
  const { main } = await import(entry);
  await main(process.argv);
} else {
  console.error("fumehood: this checkout is not built yet. Run `npm run setup` in it.");
  process.exitCode = 1;
}
