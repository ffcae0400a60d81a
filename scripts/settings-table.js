// Rewrites the table in docs/configuration.md from the settings' schema. With --print, prints the page instead.
import { readFileSync, writeFileSync } from "node:fs";

// Defaults are read when the schema loads, and the page shows those of a plain host.
delete process.env.XDG_STATE_HOME;
delete process.env.XDG_DATA_HOME;
const { describeSettings } = await import("../dist/src/host/settings/describe.js");

const page = new URL("../docs/configuration.md", import.meta.url);
const table = ["| Key | Default | Meaning |", "| --- | --- | --- |", ...describeSettings().map(row)].join("\n");
const text = readFileSync(page, "utf8").replace(
  /(<!-- settings -->\n).*(<!-- \/settings -->)/s,
  (_, start, end) => `${start}${table}\n${end}`,
);
if (process.argv.includes("--print")) process.stdout.write(text);
else writeFileSync(page, text);

function row({ key, defaultText, description, choices }) {
  const meaning = choices
    ? `${description} One of ${choices.map((choice) => `\`${choice}\``).join(", ")}.`
    : description;
  return `| \`${key}\` | ${defaultText && `\`${defaultText}\``} | ${meaning.replaceAll("|", "\\|")} |`;
}
