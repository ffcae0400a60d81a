export interface SetupOptions {
  /** Shows one line of progress. */
  say(line: string): void;
  /** Use sudo without asking. */
  yes?: boolean;
  /** Make the Python environment anew. */
  force?: boolean;
}

export interface Context extends SetupOptions {
  runtimeDir: string;
  apt: boolean;
}

/** Set-up cannot go on. The message says what to do. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}
