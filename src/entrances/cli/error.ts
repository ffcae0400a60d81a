/** Ends a command with one line on stderr and no stack. The exit code 2 stands for a mistake in the command line. */
export class CliError extends Error {
  override readonly name = "CliError";
  readonly exitCode: number;

  constructor(message: string, exitCode = 1) {
    super(message);
    this.exitCode = exitCode;
  }
}
