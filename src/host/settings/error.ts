/**
 * A setting that stops start-up. The message names it, and says where it came from.
 *
 * @example
 * throw new SettingsError("FUMEHOOD_PORT: port must be a number.");
 */
export class SettingsError extends Error {
  override readonly name = "SettingsError";
}
