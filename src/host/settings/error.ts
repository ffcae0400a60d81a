/** A setting that stops start-up. The message names it, and says where it came from. */
export class SettingsError extends Error {
  override readonly name = "SettingsError";
}
