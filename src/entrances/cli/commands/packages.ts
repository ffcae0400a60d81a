import type { Command } from "commander";
import { withSettings } from "../settings.js";

const help = `
A running service with the same runtime directory uses the change from its next run.

Examples:
  fumehood packages add polars "openai==1.2"
  fumehood packages add -r requirements.txt
  fumehood packages add lodash --profile node`;

/** `fumehood packages`. */
export function addPackagesCommands(program: Command): void {
  const group = program
    .command("packages")
    .description("Change the packages that programs can import.")
    .addHelpText("after", help);
  const command = (name: "add" | "remove" | "list", description: string, more: (made: Command) => Command) => {
    const made = more(group.command(name).description(description)).option(
      "--profile <name>",
      "A Python or Node profile.",
      "python",
    );
    withSettings(made, ["runtime_dir"]).action(async () => (await import("../packages.js")).runPackages(name, made));
  };
  command("add", "Install Python packages, or npm's for a Node profile.", (made) =>
    made
      .argument("[packages...]", "NAME, or NAME==1.2.")
      .option("-r, --requirement <file>", "A file that lists packages, one a line."),
  );
  command("remove", "Remove packages that were added.", (made) => made.argument("<names...>"));
  command("list", "List a profile's packages, without those that are only dependencies.", (made) =>
    made.option("--json", "Print them all, each with its source: default, added or dependency."),
  );
}
