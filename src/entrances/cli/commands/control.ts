import type { Command } from "commander";
import type { Target } from "../control/connect.js";
import { settingsOf, withSettings } from "../settings.js";

const where = `
The service is the one at --url or FUMEHOOD_URL, else at the host and port
settings. The key is FUMEHOOD_OPERATOR_KEY, else the one in the state directory.`;

const approvalsHelp = `
On a terminal it shows each call as it arrives, and asks. Otherwise it shows the
calls that wait now, and reads y or n for each from stdin.

Examples:
  fumehood approvals
  fumehood approvals list --json
  fumehood approvals allow apr_5f0c…`;

/** `fumehood approvals`, `runs`, `cancel`, `abort` and `kill-switch`: what an operator does to a running service. */
export function addControlCommands(program: Command): void {
  const approvals = program.command("approvals").description("Allow or deny the calls that wait for an operator.");
  approvals.addHelpText("after", approvalsHelp);
  const loadApprovals = () => import("../control/approvals.js");
  const loadStopping = () => import("../control/stopping.js");

  remote(approvals.command("review", { isDefault: true }).description("Ask about each call. The default.")).action(
    async (_options, command) => (await loadApprovals()).review(targetOf(command)),
  );
  remote(approvals.command("list").description("Show the waiting calls.").option("--json", "Print JSON.")).action(
    async ({ json }, command) => (await loadApprovals()).list(targetOf(command), json === true),
  );
  for (const decision of ["allow", "deny"] as const) {
    const description = `${decision === "allow" ? "Allow" : "Deny"} one waiting call.`;
    remote(approvals.command(`${decision} <id>`).description(description)).action(async (id, _options, command) =>
      (await loadApprovals()).answer(targetOf(command), id, decision),
    );
  }

  remote(program.command("runs").description("List the live runs.").option("--json", "Print JSON.")).action(
    async ({ json }, command) => (await loadStopping()).listRuns(targetOf(command), json === true),
  );
  remote(program.command("cancel <run>").description("Kill a run, or take it out of the queue.")).action(
    async (id, _options, command) => (await loadStopping()).cancel(targetOf(command), id),
  );
  remote(program.command("abort <session>").description("Kill a session's runs, and refuse new ones.")).action(
    async (id, _options, command) => (await loadStopping()).abort(targetOf(command), id),
  );
  const killSwitch = program.command("kill-switch").description("Kill every run and refuse new ones, until released.");
  const position = killSwitch.createArgument("[position]", "What to do.").choices(["on", "off", "status"]);
  remote(killSwitch.addArgument(position.default("status"))).action(async (wanted, _options, command) =>
    (await loadStopping()).killSwitch(targetOf(command), wanted === "status" ? undefined : wanted === "on"),
  );
}

function remote(command: Command): Command {
  command.option("--url <url>", "The service's address.").addHelpText("after", where);
  return withSettings(command, ["state_dir", "host", "port"]);
}

function targetOf(command: Command): Target {
  return {
    url: command.getOptionValue("url") ?? (process.env.FUMEHOOD_URL || undefined),
    settings: settingsOf(command),
  };
}
