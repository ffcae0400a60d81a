import type { SessionOptions } from "./session.js";

/** Makes a session. If it was to be live and the host refuses just that, it says why and makes a plain one. */
export async function liveOrPlain<Session>(
  { live, ...plain }: SessionOptions,
  create: (options: SessionOptions) => Promise<Session>,
  warn: (message: string) => void,
): Promise<Session> {
  if (!live) return create(plain);
  return create({ ...plain, live }).catch((error: Error & { field?: string }) => {
    if (error.field !== "live") throw error;
    warn(`${error.message} Variables will not last between calls.`);
    return create(plain);
  });
}
