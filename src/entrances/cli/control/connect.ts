import { isIPv6 } from "node:net";
import { ServiceError } from "../../../../clients/typescript/errors.js";
import { createTransport, type Exchange } from "../../../../clients/typescript/transport.js";
import { Refusal } from "../../../contract/errors.js";
import { visible } from "../../../contract/visible.js";
import type { Settings } from "../../../host/settings/settings.js";
import { operatorKeyPath, readOperatorKey } from "../../../policy/operator-key.js";
import { CliError } from "../error.js";

/** The service that a command is meant for. */
export interface Target {
  url: string | undefined;
  settings: Settings;
}

/** Nothing listens at the address. */
export class NoService extends CliError {}

const patienceMs = 10_000;

/** Calls a route with the operator key, and gives its JSON, if it has any. */
export async function callAsOperator({ url, settings }: Target, exchange: Exchange): Promise<unknown> {
  const key = readOperatorKey(settings);
  const advice = "Give the service's --state-dir, or set FUMEHOOD_OPERATOR_KEY.";
  if (!key) throw new CliError(`There is no operator key at ${operatorKeyPath(settings.state_dir)}. ${advice}`);
  const address = url ?? addressOf(settings);
  const signal = AbortSignal.timeout(patienceMs);
  try {
    const send = createTransport({ url: address, key, retries: 0 });
    return await send({ ...exchange, signal }, async (answer) => (answer.status === 204 ? undefined : answer.json()));
  } catch (error) {
    if (signal.aborted) throw new NoService(`${address} gave no answer within ${patienceMs / 1000} s.`);
    if (error instanceof TypeError) throw new CliError(error.message, 2);
    if (error instanceof Refusal && (error.code === "unauthorized" || error.code === "forbidden")) {
      throw new CliError(`${address} does not take this operator key. ${advice}`);
    }
    if (!(error instanceof ServiceError)) throw error;
    if (error.mayHaveRun) throw new CliError(error.message);
    throw new NoService(`No service answers at ${address}. Give its --url or --port.`);
  }
}

/** Prints a line that may hold a caller's text. */
export function say(text: string): void {
  process.stdout.write(`${visible(text)}\n`);
}

function addressOf({ host, port }: Settings): string {
  const reachable = host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}
