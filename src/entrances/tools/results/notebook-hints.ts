import type { RunResult } from "../../../contract/result.js";

const hostedFolder = /'\/(mnt\/(data|outputs|user-data)|content)\b/;
const savesInTmp = /\b(savefig|save|write_image|to_(csv|excel|parquet))\(\s*(\w+=)?[rf]?["']\/tmp\//;

/** Habits from a notebook that do not work here. The program's text only chooses among fixed sentences. */
export function notebookHints({ status, exception, artifacts }: RunResult, code: string): string[] {
  const hints: string[] = [];
  const isSyntax = exception?.type === "SyntaxError";
  const line = (isSyntax && code.split("\n")[(exception.line ?? 0) - 1]?.slice(0, 200)) || "";
  if (/^\s*[%!]\s*(pip|conda|uv)\b/.test(line)) {
    hints.push(
      "Remove the line that installs packages: nothing can be installed. The tool's description lists what is here.",
    );
  } else if (/^\s*(\w+\s*=\s*)?!/.test(line)) {
    hints.push("This is plain Python, with no ! commands. Use subprocess.run(command, shell=True).");
  } else if (/^\s*%+[a-z]/.test(line)) {
    hints.push("This is plain Python: remove the lines that start with %. Charts are shown without %matplotlib.");
  }
  if (hostedFolder.test(exception?.message ?? "")) {
    hints.push(
      "There is no /mnt/data or /content here. Read and write files by their plain names, in the working directory.",
    );
  }
  if (status === "ok" && artifacts.length === 0 && savesInTmp.test(code)) {
    hints.push("Files in /tmp are not returned or shown. Save under a plain name, in the working directory.");
  }
  return hints;
}
