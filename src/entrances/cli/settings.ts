import { type Command, Option } from "commander";
import { describeSettings, type SettingInfo } from "../../host/settings/describe.js";
import { loadSettings } from "../../host/settings/load.js";
import type { Settings, SettingsInput } from "../../host/settings/settings.js";

class SettingOption extends Option {
  readonly key: keyof Settings;

  constructor(setting: SettingInfo) {
    super(`${setting.flag} ${placeholder(setting)}`, describe(setting));
    this.key = setting.key;
  }
}

/**
 * Gives a command `--config` and a flag for every setting, after its own options. Given `shown`, help lists only those.
 */
export function withSettings<C extends Command>(command: C, shown?: (keyof Settings)[]): C {
  const group = shown ? "Settings (`fumehood serve --help` has them all):" : "Settings:";
  command.addOption(new Option("--config <file>", "A YAML or JSON file of settings.").helpGroup(group));
  for (const setting of describeSettings()) {
    // The command's own option keeps its meaning, and the setting is still a variable and a config key.
    if (command.options.some((option) => option.long === setting.flag)) continue;
    const hidden = shown !== undefined && !shown.includes(setting.key);
    command.addOption(new SettingOption(setting).helpGroup(group).hideHelp(hidden));
  }
  return command;
}

/**
 * The settings of a command that `withSettings` prepared: its flags, the variables, the config file, then `defaults`.
 */
export function settingsOf(command: Command, defaults?: SettingsInput): Settings {
  const flags = command.options
    .filter((option) => option instanceof SettingOption)
    .map((option) => [option.key, command.getOptionValue(option.attributeName())]);
  const config = command.getOptionValue("config");
  return loadSettings({ flags: Object.fromEntries(flags), env: process.env, config, defaults });
}

function placeholder({ kind, isPath, choices }: SettingInfo): string {
  if (kind === "switch") return "[on|off]";
  if (kind === "text") return choices ? "<choice>" : isPath ? "<path>" : "<text>";
  return { number: "<n>", list: "<a,b>", json: "<json>" }[kind];
}

function describe({ description, choices, defaultText }: SettingInfo): string {
  const sentences = [
    description,
    choices && `One of ${choices.join(", ")}.`,
    defaultText && `Default: ${defaultText}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}
