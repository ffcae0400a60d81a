/**
 * The call got no answer of fumehood's: the connection failed, a proxy answered, or the service broke.
 *
 * @example
 * try {
 *   await client.run({ code });
 * } catch (error) {
 *   if (error instanceof ServiceError && !error.mayHaveRun) console.log("Safe to send again.");
 * }
 */
export class ServiceError extends Error {
  override readonly name = "ServiceError";
  /** False only when the request is known not to have reached the service. */
  readonly mayHaveRun: boolean;
  /** The HTTP status, when there was a response. */
  readonly status: number | undefined;
  readonly retryAfterSeconds: number | undefined;

  constructor(
    message: string,
    details: { mayHaveRun: boolean; status?: number; retryAfterSeconds?: number; cause?: unknown },
  ) {
    super(message, { cause: details.cause });
    this.mayHaveRun = details.mayHaveRun;
    this.status = details.status;
    this.retryAfterSeconds = details.retryAfterSeconds;
  }
}

/** The innermost cause of a failed `fetch`, whose own message is only "fetch failed". */
export function rootCause(error: unknown): { code?: string; message: string } {
  if (!(error instanceof Error)) return { message: String(error) };
  const inner = error instanceof AggregateError ? error.errors[0] : error.cause;
  return inner instanceof Error ? rootCause(inner) : error;
}
