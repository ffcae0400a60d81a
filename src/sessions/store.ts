import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { Refusal } from "../contract/errors.js";
import { checkName } from "../contract/names.js";
import { Lines } from "../policy/line.js";
import type { Session } from "../policy/session-records.js";
import { noSuchSession } from "../policy/session-records.js";
import { hasCode } from "../store/files.js";
import { newHolder } from "../store/holder.js";
import { blobPath } from "./blobs.js";
import type { History } from "./history.js";
import { sessionIdIn, tokenMatches } from "./ids.js";
import { holdTurn } from "./order.js";
import { toSession, writeTerms, writeUsage } from "./record.js";
import { createRegistry } from "./registry.js";
import { entriesOf } from "./tree.js";
import { createTurn, noSuchFile, storageFailure } from "./turn.js";
import type { SessionStore, SessionStoreHooks, StoreSettings, Turn } from "./types.js";
import { createWatches } from "./watch.js";
import { createWorkspaces } from "./workspaces.js";

const sweepMs = 5000;
const maxApprovals = 1000;
/** Each waiting call holds its request in memory. */
const maxWaiting = 256;

/** Opens the sessions in a state directory. */
export function openSessionStore(settings: StoreSettings, hooks: SessionStoreHooks = {}): SessionStore {
  const holder = newHolder();
  const onExpired = (session: Session) => hooks.onExpired?.(session);
  // A missing file means that a session ended meanwhile, or that there has been none yet.
  const onError = (error: unknown) => void (hasCode(error, "ENOENT") || hooks.onError?.(error));
  const watches = createWatches(standingOf);
  const registry = createRegistry({ settings, holder, isInUse: watches.has, onExpired, onError });
  const workspaces = createWorkspaces(settings, onError);
  const busy = `${maxWaiting} calls are waiting for this session already. Wait for them, or use more sessions.`;
  const lines = new Lines({ slots: 1, waiting: maxWaiting, busy: () => busy });
  const sweeper = setInterval(keepHouse, sweepMs).unref();

  const update: SessionStore["update"] = (id, change) =>
    registry.withRecord(id, (record, dir) => {
      const { terms, usage } = record;
      const { state = usage.state, approvals = terms.approvals, spent = usage.spent } = change(toSession(record));
      const next = {
        terms: { ...terms, approvals: approvals.slice(-maxApprovals) },
        usage: { state, spent, used_at: new Date().toISOString() },
      };
      if (!isDeepStrictEqual(next.terms, terms)) writeTerms(dir, next.terms);
      writeUsage(dir, next.usage, { flush: state !== usage.state });
      return toSession(next);
    });

  const touch = (id: string) => update(id, () => ({}));
  const watch: SessionStore["watch"] = (id, listener) => watches.add(id, touch(id).state === "aborted", listener);

  function findByToken(token: string): Session | undefined {
    const id = sessionIdIn(token);
    if (!id) return undefined;
    try {
      return registry.withRecord(id, (record) =>
        tokenMatches(token, record.terms.token_sha256) ? toSession(record) : undefined,
      );
    } catch (error) {
      if (isNotFound(error)) return undefined;
      throw error;
    }
  }

  function historyOf(id: string): History {
    touch(id);
    try {
      return workspaces.current(registry.folderOf(id));
    } catch (error) {
      throw failureIn(id, error);
    }
  }

  async function read(id: string, givenName: string): Promise<Uint8Array> {
    const name = checkName(givenName);
    const history = historyOf(id);
    const file = history.tree.files.get(name);
    if (!file) throw noSuchFile(name, history.tree);
    try {
      return await readFile(blobPath(registry.folderOf(id), file.sha256));
    } catch (error) {
      // A commit may have replaced this version, and had no room to keep it.
      if (historyOf(id).stamp !== history.stamp) return read(id, name);
      throw failureIn(id, error);
    }
  }

  async function inTurn<T>(id: string, signal: AbortSignal | undefined, work: (turn: Turn) => Promise<T>): Promise<T> {
    const unwatch = watch(id, () => {});
    try {
      using _place = await lines.enter(id, { signal });
      return await atFront(id, signal, work);
    } finally {
      unwatch();
    }
  }

  async function atFront<T>(id: string, signal: AbortSignal | undefined, work: (turn: Turn) => Promise<T>): Promise<T> {
    const dir = registry.folderOf(id);
    const hold = await holdTurn(dir, holder, signal).catch((error) => {
      throw signal?.aborted ? signal.reason : failureIn(id, error);
    });
    const confirmTurn = () => {
      if (!hold.isHeld()) throw failureIn(id, new Error("another process took over the session"));
    };
    try {
      if (hold.followsCrash) await workspaces.tidy(dir);
      return await work(createTurn({ dir, settings, workspaces, confirmTurn, onError }));
    } catch (error) {
      throw hasCode(error, "ENOENT") && !existsSync(dir) ? noSuchSession(id) : error;
    } finally {
      hold.release();
    }
  }

  function failureIn(id: string, error: unknown): Refusal {
    if (!existsSync(registry.folderOf(id))) return noSuchSession(id);
    onError(error);
    return storageFailure(error);
  }

  function standingOf(id: string) {
    try {
      return touch(id).state;
    } catch (error) {
      return isNotFound(error) ? "ended" : onError(error);
    }
  }

  function keepHouse(): void {
    try {
      registry.sweep();
      registry.emptyTrash();
    } catch (error) {
      onError(error);
    }
  }

  return {
    create(terms) {
      try {
        return registry.create(terms);
      } catch (error) {
        if (!(error instanceof Refusal)) onError(error);
        throw storageFailure(error);
      }
    },
    get: (id) => registry.withRecord(id, toSession),
    findByToken,
    update,
    async end(id) {
      await registry.end(id);
      workspaces.forget(registry.folderOf(id));
    },
    watch,
    files: (id) => entriesOf(historyOf(id).tree),
    read,
    history: (id) =>
      historyOf(id).steps.map(({ change: { id, kind, time, put, remove } }) => {
        return { id, kind, time, written: put.map((file) => file.name).sort(), removed: remove.toSorted() };
      }),
    inTurn,
    async close() {
      clearInterval(sweeper);
      watches.close();
      await registry.settled();
    },
  };
}

function isNotFound(error: unknown): boolean {
  return error instanceof Refusal && error.code === "not_found";
}
