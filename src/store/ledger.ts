import { readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { z } from "zod";
import { Refusal } from "../contract/errors.js";
import { nothing, type Spending, spendingSchema } from "../contract/session.js";
import type { Database } from "./database.js";
import { parseJson, readIfPresent, unlessMissing } from "./files.js";

export interface Ledger {
  read(): Spending;
  /** One step, even against other processes. If `change` throws, nothing is stored. */
  update(change: (spent: Spending) => Spending): Promise<unknown>;
}

/** What one key has spent. A period starts with the first call after the last one ended. */
export type LedgerOf = (keyId: string, periodSeconds?: number) => Ledger;

const table = `CREATE TABLE key_spending (
  key TEXT PRIMARY KEY, since_ms INTEGER NOT NULL, spent TEXT NOT NULL
) STRICT, WITHOUT ROWID`;

export async function openLedgers(database: Database, stateDir: string): Promise<LedgerOf> {
  await database.migrate("spending", [table]);
  await importFiles(database, join(stateDir, "spending"));

  return (keyId, periodSeconds = Number.POSITIVE_INFINITY) => {
    function current(): { since: number; spent: Spending } {
      const row = database.get<{ since_ms: number; spent: string }>("SELECT * FROM key_spending WHERE key = ?", keyId);
      const isCurrent = row && Date.now() < row.since_ms + periodSeconds * 1000;
      return isCurrent ? { since: row.since_ms, spent: JSON.parse(row.spent) } : { since: Date.now(), spent: nothing };
    }

    function store(change: (spent: Spending) => Spending): void {
      const { since, spent } = current();
      database.run("REPLACE INTO key_spending VALUES (?, ?, ?)", keyId, since, JSON.stringify(change(spent)));
    }

    return { read: () => current().spent, update: (change) => database.write(() => store(change), { flush: false }) };
  };
}

const fileSchema = z.object({ v: z.literal(1), since: z.iso.datetime(), spent: spendingSchema });

/**
 * Takes in version 0.1's `<key>.json` files. They are deleted only once their rows are on disk, and never replace a
 * row, so this can be killed at any point and run again.
 */
async function importFiles(database: Database, folder: string): Promise<void> {
  const names = unlessMissing(() => readdirSync(folder))?.filter((name) => name.endsWith(".json"));
  if (!names) return;
  await database.write(() => {
    for (const name of names) {
      const text = readIfPresent(join(folder, name));
      // Another process has taken it in meanwhile.
      if (text === undefined) continue;
      const entry = fileSchema.safeParse(parseJson(text)).data;
      if (!entry) {
        const advice = "Restore it, or delete it to start that key's spending from zero.";
        throw new Refusal("unavailable", `${join(folder, name)} is damaged. ${advice}`);
      }
      const key = decodeURIComponent(basename(name, ".json"));
      const values = [key, Date.parse(entry.since), JSON.stringify(entry.spent)];
      database.run("INSERT OR IGNORE INTO key_spending VALUES (?, ?, ?)", ...values);
    }
  });
  rmSync(folder, { recursive: true, force: true });
}
