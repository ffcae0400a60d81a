import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../contract/errors.js";
import { sha256 } from "../contract/sha256.js";
import type { Session } from "../policy/session-records.js";
import { noSuchSession } from "../policy/session-records.js";
import { flushToDisk, unlessMissing } from "../store/files.js";
import { createLock } from "../store/lock.js";
import { blobFolder } from "./blobs.js";
import { startHistory } from "./history.js";
import { isSessionId, newIdentity, storedNodeName } from "./ids.js";
import { expiryOf, readRecord, type SessionRecord, toSession, writeTerms, writeUsage } from "./record.js";
import type { SessionPolicy, StoreSettings } from "./types.js";

interface RegistryContext {
  settings: StoreSettings;
  holder: string;
  isInUse(id: string): boolean;
  onExpired(session: Session): void;
  onError(error: unknown): void;
}

/** Which sessions exist. A session appears, and disappears, by one rename of its folder. */
export function createRegistry({ settings, holder, isInUse, onExpired, onError }: RegistryContext) {
  const root = join(settings.state_dir, "sessions");
  const lock = createLock(join(root, ".lock"), holder);
  /** An owner never changes and an expiry only moves later, so this spares counting and sweeping a read of each. */
  const seen = new Map<string, { owner: string | undefined; expiry: number }>();
  let emptying = Promise.resolve();

  function create(given: SessionPolicy): { session: Session; token: string } {
    const ttl_s = checkedLifetime(given.ttl_s, settings);
    mkdirSync(root, { recursive: true, mode: 0o700 });
    sweep();
    return lock.holding(() => {
      checkRoom(given.owner);
      const { id, token } = newIdentity(settings.node_name ?? storedNodeName(settings.state_dir));
      const now = new Date().toISOString();
      const record: SessionRecord = {
        terms: { id, ...given, ttl_s, created_at: now, approvals: [], token_sha256: sha256(token) },
        usage: { state: "active", spent: { runs: 0, cpu_ms: 0, output_bytes: 0, cost: 0 }, used_at: now },
      };
      const draft = join(root, ".new");
      rmSync(draft, { recursive: true, force: true });
      mkdirSync(blobFolder(draft), { recursive: true, mode: 0o700 });
      writeUsage(draft, record.usage, { first: true });
      writeTerms(draft, record.terms);
      startHistory(draft);
      renameSync(draft, folderOf(id));
      // This also makes its lock, so that it can be read and ended even once the disk is full.
      look(id);
      Promise.all([folderOf(id), root].map(flushToDisk)).catch(onError);
      return { session: toSession(record), token };
    });
  }

  function checkRoom(owner: string): void {
    const { max_sessions, max_sessions_per_key = Number.POSITIVE_INFINITY } = settings;
    const ids = list();
    if (ids.length >= max_sessions) throw noRoom(`This host allows ${max_sessions} sessions at once (max_sessions)`);
    if (ids.filter((id) => (seen.get(id) ?? look(id)).owner === owner).length >= max_sessions_per_key) {
      throw noRoom(`A key may have ${max_sessions_per_key} sessions at once (max_sessions_per_key)`);
    }
  }

  /** Calls `use` under the session's lock, with its record as it is now. An expired session is deleted instead. */
  function withRecord<T>(id: string, use: (record: SessionRecord, dir: string) => T): T {
    const dir = folderOf(id);
    let expired: Session | undefined;
    try {
      return createLock(join(dir, ".lock"), holder).holding(() => {
        const record = readRecord(dir);
        if (record.terms.id !== id) throw noSuchSession(id);
        if (expiryOf(record) > Date.now() || isInUse(id)) return use(record, dir);
        discard(id);
        expired = toSession(record);
        throw noSuchSession(id);
      });
    } catch (error) {
      if (expired) onExpired(expired);
      throw existsSync(dir) ? error : noSuchSession(id);
    }
  }

  async function end(id: string): Promise<void> {
    withRecord(id, () => discard(id));
    await Promise.all([flushToDisk(root), emptying]);
  }

  function discard(id: string): void {
    // Beside the others and not in a folder of its own, which a full disk might have no room for.
    renameSync(folderOf(id), join(root, `.trash-${id}`));
    emptyTrash();
  }

  function emptyTrash(): void {
    emptying = emptying
      .then(async () => {
        const names = readdirSync(root).filter((name) => name.startsWith(".trash-"));
        for (const name of names) await rm(join(root, name), { recursive: true, force: true, maxRetries: 3 });
      })
      .catch(onError);
  }

  /** Deletes the sessions that have expired. */
  function sweep(): void {
    const ids = new Set(list());
    for (const id of seen.keys()) if (!ids.has(id)) seen.delete(id);
    for (const id of ids) if ((seen.get(id)?.expiry ?? 0) <= Date.now()) look(id);
  }

  function look(id: string) {
    // One that cannot be read is left alone, and looked at again in a while.
    const found = { owner: undefined as string | undefined, expiry: Date.now() + 3_600_000 };
    try {
      withRecord(id, (record) => Object.assign(found, { owner: record.terms.owner, expiry: expiryOf(record) }));
    } catch (error) {
      if (existsSync(folderOf(id))) onError(error);
    }
    seen.set(id, found);
    return found;
  }

  function list(): string[] {
    return unlessMissing(() => readdirSync(root))?.filter(isSessionId) ?? [];
  }

  function folderOf(id: string): string {
    if (!isSessionId(id)) throw noSuchSession(id);
    return join(root, id);
  }

  return { create, withRecord, end, sweep, emptyTrash, folderOf, settled: () => emptying };
}

function checkedLifetime(asked: number | undefined, { session_ttl_s, session_max_ttl_s }: StoreSettings): number {
  if (asked === undefined) return Math.min(session_ttl_s, session_max_ttl_s);
  if (asked <= session_max_ttl_s) return asked;
  const message = `ttl_s is ${asked}; this host allows at most ${session_max_ttl_s}.`;
  throw new Refusal("invalid_request", message, { field: "ttl_s" });
}

function noRoom(limit: string): Refusal {
  const message = `${limit}. End one that you no longer need, or wait for one to expire.`;
  return new Refusal("busy", message, { retryAfterSeconds: 10 });
}
