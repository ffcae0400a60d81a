import type { Logger } from "pino";
import { Refusal } from "../contract/errors.js";
import { type HistoryDetail, type HistoryQuery, type HistoryRow, historyRowSchema } from "../contract/history.js";
import { quote } from "../contract/text.js";
import type { Settings } from "../host/settings/settings.js";
import { type Database, openDatabase, type SqlValue } from "../store/database.js";

/** `at` is the time in microseconds, made unique. It is the row's id, so every index gives rows in order of time. */
const migrations = [
  `CREATE TABLE history (
    at INTEGER PRIMARY KEY, id TEXT NOT NULL, request_id TEXT, caller TEXT NOT NULL, session TEXT, status TEXT NOT NULL,
    detail TEXT NOT NULL
  ) STRICT;
  CREATE INDEX by_id ON history (id);
  CREATE INDEX by_request ON history (request_id);
  CREATE INDEX by_caller ON history (caller);
  CREATE INDEX by_status ON history (status);
  CREATE INDEX by_caller_status ON history (caller, status);
  CREATE INDEX by_session ON history (session, at, caller, status) WHERE session IS NOT NULL`,
];

/** Rows are stored in batches. A kill loses the last one, whose events the audit log still has. */
const BATCH_MS = 200;
const [DELETED_AT_ONCE, TIDY_MS] = [500, 600_000];

type HistorySettings = Pick<Settings, "state_dir" | "history_days" | "history_max_mb">;

export type History = Awaited<ReturnType<typeof openHistory>>;

/** `<state-dir>/history.db`: a searchable copy of what the audit log says of runs. No run depends on it. */
export async function openHistory(settings: HistorySettings, log: Logger) {
  let opening: Promise<Database> | undefined;
  const open = (): Promise<Database> =>
    (opening ??= openDatabase(settings.state_dir, "history")
      .then((database) => database.migrate("history", migrations).then(() => database))
      .catch((error: Error) => {
        opening = undefined;
        throw error;
      }));
  const waiting: HistoryDetail[] = [];
  let timer: NodeJS.Timeout | undefined;
  let [isFailing, isClosed] = [false, false];
  const tidying = setInterval(flush, TIDY_MS).unref();

  async function flush(): Promise<void> {
    clearTimeout(timer);
    timer = undefined;
    const rows = waiting.splice(0);
    try {
      const database = await open();
      if (await database.write(() => store(database, rows, settings), { flush: false })) flushSoon();
      isFailing = false;
    } catch (error) {
      if (!isFailing) log.error(`The history is not being kept. ${(error as Error).message}`);
      isFailing = true;
    }
  }

  function flushSoon(): void {
    if (!isClosed) timer ??= setTimeout(flush, BATCH_MS).unref();
  }

  async function find(query: HistoryQuery): Promise<HistoryDetail[]> {
    await flush();
    return search(await open(), query);
  }

  await flush();
  return {
    add(row: HistoryDetail): void {
      if (settings.history_max_mb === 0) return;
      waiting.push(row);
      flushSoon();
    },
    /** Newest first. */
    search: async (query: HistoryQuery): Promise<HistoryRow[]> =>
      (await find(query)).map((row) => historyRowSchema.parse(row)),
    async get(id: string): Promise<HistoryDetail> {
      return (await find({ id, limit: 1 }))[0] ?? noRow(id);
    },
    flush,
    async close(): Promise<void> {
      isClosed = true;
      clearInterval(tidying);
      await flush();
      await opening?.then((database) => database.close());
    },
  };
}

/** True if more old rows are to be deleted. */
function store(database: Database, rows: HistoryDetail[], { history_days, history_max_mb }: HistorySettings): boolean {
  let at = database.get<{ at: number | null }>("SELECT max(at) AS at FROM history")?.at ?? 0;
  for (const row of rows) {
    at = Math.max(at + 1, 1000 * Date.parse(row.time));
    const { id, request_id, caller, session, status } = row;
    database.run(
      "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, ?)",
      at,
      id,
      request_id,
      caller,
      session,
      status,
      JSON.stringify(row),
    );
  }
  const size =
    "SELECT (page_count - freelist_count) * page_size AS bytes FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
  const deleteOldest = (before: number, count: number) =>
    database.run(
      "DELETE FROM history WHERE at IN (SELECT at FROM history WHERE at < ? ORDER BY at LIMIT ?)",
      before,
      count,
    );
  const most = DELETED_AT_ONCE + rows.length;
  let deleted = deleteOldest(1000 * (Date.now() - history_days * 86_400_000), most);
  while (deleted < most && (database.get<{ bytes: number }>(size)?.bytes ?? 0) > history_max_mb * 2 ** 20) {
    const count = deleteOldest(Number.MAX_SAFE_INTEGER, 10);
    if (count === 0) break;
    deleted += count;
  }
  return deleted >= most;
}

function search(
  database: Database,
  { id, caller, session, status, since, until, before, limit = 50 }: HistoryQuery,
): HistoryDetail[] {
  const last =
    before === undefined ? undefined : database.get<{ at: number }>("SELECT at FROM history WHERE id = ?", before);
  if (before !== undefined && !last) noRow(before);
  const tests = Object.entries({
    "caller = ?": caller,
    "session = ?": session,
    "status = ?": status,
    "at >= ?": since && 1000 * Date.parse(since),
    "at < ?": until && 1000 * (Date.parse(until) + 1),
    "? > at": last?.at,
  }).filter((test): test is [string, string | number] => test[1] !== undefined);
  // SQLite has no statistics here, and could choose the index that leaves most rows to look at.
  const index =
    session !== undefined
      ? "by_session"
      : caller !== undefined
        ? status
          ? "by_caller_status"
          : "by_caller"
        : status && "by_status";
  const [from, ...ids]: [string, ...SqlValue[]] =
    id === undefined
      ? [`history ${index ? `INDEXED BY ${index}` : ""} WHERE true`]
      : ["history NOT INDEXED WHERE at IN (SELECT at FROM history WHERE id = ? OR request_id = ?)", id, id];
  const found = `SELECT at FROM ${[from, ...tests.map(([sql]) => sql)].join(" AND ")} ORDER BY at DESC LIMIT ?`;
  return database
    .all<{ detail: string }>(
      `SELECT detail FROM history WHERE at IN (${found}) ORDER BY at DESC`,
      ...ids,
      ...tests.map(([, value]) => value),
      limit,
    )
    .map(({ detail }) => JSON.parse(detail));
}

function noRow(id: string): never {
  throw new Refusal("not_found", `The history has no run ${quote(id)}. It may still be live, or too old to be kept.`);
}
