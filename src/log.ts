import { createRequire } from "node:module";
import { type DestinationStream, type Logger, pino, stdTimeFunctions } from "pino";
import type { Settings } from "./host/settings/settings.js";

type Redactor = (line: string) => string;

const redactors = Symbol("redactors");
const maxWaitingBytes = 4 * 1024 * 1024;

/** The service's log: JSON lines on stderr, made readable on a terminal. Never give it code, inputs or keys. */
export function createLogger(settings: Pick<Settings, "log_level" | "log_format">, stream?: DestinationStream): Logger {
  const chain: Redactor[] = [];
  const log = pino(
    {
      level: settings.log_level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      hooks: { streamWrite: (line) => chain.reduce((text, redact) => redact(text), line) },
    },
    stream ?? standardError(settings.log_format),
  );
  return Object.assign(log, { [redactors]: chain });
}

/**
 * Passes every later line of a log, and of its children, through `redact`. The line is JSON text.
 * A logger that `createLogger` did not make is its owner's to redact.
 */
export function redactLog(log: Logger, redact: Redactor): void {
  (log as Logger & { [redactors]?: Redactor[] })[redactors]?.push(redact);
}

function standardError(format: Settings["log_format"]): DestinationStream {
  const readable = format === "pretty" || (format === "auto" && process.stderr.isTTY);
  const render = readable ? prettyFormat() : (line: string) => line;
  return {
    write(line) {
      // A collector that stops reading must not stop the service. pino's own destination retries for ever.
      if (process.stderr.writableLength < maxWaitingBytes) process.stderr.write(render(line));
    },
  };
}

function prettyFormat(): (line: string) => string {
  const pretty: typeof import("pino-pretty") = createRequire(import.meta.url)("pino-pretty");
  const colorize = process.stderr.isTTY === true && process.stderr.hasColors();
  return pretty.prettyFactory({ singleLine: true, colorize });
}
