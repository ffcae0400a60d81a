// Builds the clone and runs `fumehood setup`, then `fumehood serve` if that is the first argument. Both get the flags.
// It is one process from start to end, so a signal that npm passes on reaches the service.
import "./build.js";

const [node = "", script = "", command = "", ...flags] = process.argv;
const { main } = await import(new URL("../dist/src/entrances/cli/main.js", import.meta.url).href);

const wantsHelp = flags.includes("--help") || flags.includes("-h");
if (command !== "setup" && !wantsHelp) await main([node, script, "setup", "--quiet", ...flags]);
if (!process.exitCode) await main(process.argv);
