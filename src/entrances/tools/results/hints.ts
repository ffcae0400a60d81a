import type { ProfileInfo } from "../../../contract/profile.js";
import type { RunResult } from "../../../contract/result.js";

const missingModule = /ModuleNotFoundError|No module named|Missing optional dependency|Cannot find (module|package)/;
const missingCommand = /: command not found/;
const missingFile = /FileNotFoundError|No such file or directory|ENOENT/;
const readOnly = /Read-only file system|EROFS/;
const noInput = /EOFError: EOF when reading a line/;
const noNetwork =
  /Network is unreachable|name resolution|Name or service not known|nodename nor servname|Could not resolve host|unable to resolve host|Failed to connect to|Connection refused|gaierror|URLError|NewConnectionError|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|fetch failed/;
// Programs often catch the error and print it. They also print logs, so here only a runtime's own wording counts.
const printedNoNetwork = /\[Errno (-2|-3|101|111)\]|<urlopen error|getaddrinfo E|connect ENETUNREACH|^fetch failed/m;

/**
 * What to try after a failure. The program's output only chooses among fixed sentences: none of it is repeated here,
 * because hints stand outside the label.
 */
export function hintsFor(result: RunResult, profile: ProfileInfo, inSession: boolean): string[] {
  const evidence = `${result.exception?.type}: ${result.exception?.message.slice(0, 1000)}\n${result.stderr.slice(-4000)}`;
  const failed = result.status !== "ok";
  const hints: string[] = [];
  if (missingModule.test(evidence)) {
    hints.push(`A module is missing, and none can be installed. Use what is here: ${listPackages(profile)}.`);
  }
  if (noNetwork.test(evidence) || printedNoNetwork.test(result.stdout.slice(-4000))) {
    hints.push("There is no network in the sandbox, and a retry will not help. Pass what you need in inputs or data.");
  }
  if (missingCommand.test(evidence)) {
    hints.push("A command is missing, and none can be installed. `ls /usr/bin` lists what is here.");
  }
  if (failed && missingFile.test(evidence)) {
    hints.push(
      inSession
        ? "The working directory holds the session's files and this call's inputs. Inputs of earlier calls are not kept."
        : "The working directory holds only this call's inputs. Nothing is kept from earlier calls.",
    );
  }
  if (failed && readOnly.test(evidence)) {
    hints.push("Inputs and system folders are read-only. Write under a new name in the working directory.");
  }
  if (failed && noInput.test(evidence)) hints.push("Nobody is at the keyboard. Pass the program's input in stdin.");
  return hints;
}

/** "the standard library, numpy 2.1, pandas 2.2". A long list loses its versions, and then its end. */
export function listPackages({ packages }: ProfileInfo): string {
  // Naming the installers would invite a model to try them.
  const entries = Object.entries(packages).filter(([name]) => !["pip", "setuptools", "wheel"].includes(name));
  const listed = entries
    .slice(0, 150)
    .map(([name, version]) => (entries.length > 30 ? name : `${name} ${version.split(".", 2).join(".")}`));
  const more = entries.length > listed.length ? [`and ${entries.length - listed.length} more`] : [];
  return ["the standard library", ...listed, ...more].join(", ");
}
