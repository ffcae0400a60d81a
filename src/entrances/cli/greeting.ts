import { join } from "node:path";
import { hasKeys } from "../../host/settings/governance.js";
import type { Settings } from "../../host/settings/settings.js";
import { packageRoot, version } from "../../package.js";

export interface Greeting {
  url: string;
  settings: Pick<Settings, "api_keys" | "keys">;
  problem: string | null;
  /** If it is set, the text includes the console's sign-in link. */
  operatorKey?: string;
  exampleDir?: string;
}

const showResult =
  "r=JSON.parse(fs.readFileSync(0));" +
  "for(a of r.artifacts??[])fs.writeFileSync(path.basename(a.name),a.content,a.encoding);" +
  "r.error?.message??r.stdout+r.stderr";

/** What `fumehood serve` prints once it listens. */
export function greeting({ url, settings, problem, operatorKey, exampleDir }: Greeting): string {
  const folder = exampleDir ?? join(packageRoot, "examples", "sales");
  const keyed = hasKeys(settings);
  const curl = [
    `curl -sS ${shellWord(`${url}/execute`)}`,
    ...(keyed ? ['-H "Authorization: Bearer $FUMEHOOD_API_KEY"'] : []),
    `-F ${formFile("code", join(folder, "report.py"))}`,
    `-F ${formFile("inputs", join(folder, "sales.csv"))}`,
  ];
  const paragraphs = [
    `fumehood ${version} is listening on ${url}`,
    problem && `It cannot run code now. ${problem}`,
    `Run the example report${keyed ? ", with one of your keys in FUMEHOOD_API_KEY" : ""}:`,
    `  ${curl.join(" ")}`,
    "The answer is JSON. To see the table and save the chart as revenue.png, add this to that line:",
    `  | node -p ${shellWord(showResult)}`,
    operatorKey && `Console: ${url}/#key=${encodeURIComponent(operatorKey)}`,
  ];
  return `${paragraphs.filter(Boolean).join("\n\n")}\n\n`;
}

/** curl has quoting of its own, for paths that hold its separators. */
function formFile(field: string, path: string): string {
  return shellWord(`${field}=@${/[,;"\\]/.test(path) ? `"${path.replace(/["\\]/g, "\\$&")}"` : path}`);
}

function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
