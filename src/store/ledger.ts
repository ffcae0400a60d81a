import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { Refusal } from "../contract/errors.js";
import { nothing, type Spending, spendingSchema } from "../contract/session.js";
import { parseJson, readIfPresent, replaceFile } from "./files.js";
import { createLock } from "./lock.js";

const entrySchema = z.object({ v: z.literal(1), since: z.iso.datetime(), spent: spendingSchema });

export interface Ledger {
  read(): Spending;
  /** One step, even against other processes. If `change` throws, nothing is stored. */
  update(change: (spent: Spending) => Spending): void;
}

/** What one key has spent, in `<state-dir>/spending/<key>.json`. A period starts with the first call after the last. */
export function openLedger(stateDir: string, keyId: string, periodSeconds = Number.POSITIVE_INFINITY): Ledger {
  const dir = join(stateDir, "spending");
  const path = join(dir, `${encodeURIComponent(keyId)}.json`);
  const lock = createLock(`${path}.lock`);

  function current(): z.infer<typeof entrySchema> {
    const text = readIfPresent(path);
    const entry = text === undefined ? undefined : entrySchema.parse(parseJson(text));
    const isCurrent = entry && Date.now() < Date.parse(entry.since) + periodSeconds * 1000;
    return isCurrent ? entry : { v: 1, since: new Date().toISOString(), spent: nothing };
  }

  function orRefuse<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      if (error instanceof Refusal) throw error;
      const cause = (error as NodeJS.ErrnoException).code ?? "it is locked, damaged or of a newer version";
      throw new Refusal("unavailable", `The record of this key's spending is unusable (${cause}). Tell the operator.`);
    }
  }

  return {
    read: () => orRefuse(current).spent,
    update: (change) =>
      orRefuse(() => {
        mkdirSync(dir, { recursive: true, mode: 0o700 });
        lock.holding(() => {
          const entry = current();
          replaceFile(path, `${JSON.stringify({ ...entry, spent: change(entry.spent) })}\n`);
        });
      }),
  };
}
