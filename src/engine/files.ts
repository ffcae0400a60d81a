import { checkName } from "../contract/names.js";
import { describeWrite } from "../policy/describe.js";
import type { Effect } from "../policy/types.js";
import type { Turn } from "../sessions/types.js";
import { admit, isUndo } from "./admit.js";
import type { Core } from "./core.js";
import type { Flight } from "./flights.js";
import { type Deed, gate, judge, permits } from "./gate.js";
import type { Call, Sessions } from "./types.js";

type Files = Omit<Sessions, "create" | "get" | "end" | "abort">;

/** A change, worked out from the files as they are now, or the question that has to be answered before it can be. */
type Plan<T> = (
  flight: Flight,
) => Promise<{ deed: Deed; apply(turn: Turn): Promise<T> } | { askOperator: () => Promise<void> }>;

const listing: Deed = { operation: "list_files", effects: ["read"] };

/**
 * A session's files, behind the gate.
 *
 * @example
 * await createFiles(core).writeFile(id, "notes.txt", bytes, call);
 */
export function createFiles(core: Core): Files {
  const { store, journal } = core;
  const fileIn = (id: string, name: string) => store.files(id).find((file) => file.name === name);

  return {
    listFiles: (id, call) =>
      look(
        core,
        id,
        call,
        () => listing,
        async () => store.files(id),
      ),
    history: (id, call) =>
      look(
        core,
        id,
        call,
        () => listing,
        async () => store.history(id),
      ),
    readFile: (id, name, call) =>
      look(
        core,
        id,
        call,
        () => reading(checkName(name)),
        () => store.read(id, name),
      ),

    readFiles: (id, pick, call) =>
      look(
        core,
        id,
        call,
        () => listing,
        async (flight) => {
          const files = [];
          for (const { name } of await pick(store.files(id))) {
            // A search must not show what a read of that file would be refused.
            if (await permits(flight, reading(name))) files.push({ name, bytes: await store.read(id, name) });
          }
          return files;
        },
      ),

    writeFile: (id, givenName, content, call) =>
      change(core, id, call, async (flight) => {
        const name = checkName(givenName);
        // An edit that fails tells what the file holds, so it needs the right to read it.
        if (typeof content === "function" && !(await permits(flight, reading(name)))) {
          const askOperator = await judge(core, flight, reading(name));
          if (askOperator) return { askOperator };
        }
        const bytes = typeof content === "function" ? content(await store.read(id, name)) : content;
        const empties = bytes.length === 0 && Boolean(fileIn(id, name)?.size);
        const deed: Deed = { operation: "write_file", effects: writing(empties), file: describeWrite(name, bytes) };
        return { deed, apply: (turn) => turn.write(name, bytes) };
      }),

    deleteFile: (id, givenName, call) =>
      change(core, id, call, async () => {
        const name = checkName(givenName);
        const exists = fileIn(id, name) !== undefined;
        const deed: Deed = { operation: "delete_file", effects: writing(exists), file: { name } };
        return { deed, apply: (turn) => turn.delete(name) };
      }),

    rollback: (id, before, call) =>
      admit(core, call, { kind: "change", session: id, rollback: true }, async (flight) => {
        const effects: Effect[] = isUndo(call.caller, flight.session) ? [] : ["write"];
        await gate(core, flight, { operation: "rollback", effects, before });
        const files = await store.inTurn(id, flight.signal, (turn) => turn.rollback(before));
        journal.write({ type: "rollback", ...flight.subject, before: before ?? null, files: files.length });
        return files;
      }),
  };
}

function look<T>(core: Core, id: string, call: Call, deed: () => Deed, read: (flight: Flight) => Promise<T>) {
  return admit(core, call, { kind: "look", session: id }, async (flight) => {
    if (call.tool) core.accounts.check(flight);
    await gate(core, flight, deed());
    if (call.tool) core.accounts.charge(flight);
    return read(flight);
  });
}

/** What is judged is what is done: no run comes between the two. The session goes on while an operator is asked. */
function change<T>(core: Core, id: string, call: Call, plan: Plan<T>): Promise<T> {
  return admit(core, call, { kind: "change", session: id }, async (flight) => {
    if (call.tool) core.accounts.check(flight);
    for (;;) {
      const attempt = await core.store.inTurn(id, flight.signal, async (turn) => {
        const planned = await plan(flight);
        if ("askOperator" in planned) return { askOperator: planned.askOperator };
        const { deed, apply } = planned;
        const askOperator = await judge(core, flight, deed);
        if (askOperator) return { askOperator };
        if (call.tool) core.accounts.charge(flight);
        return { done: await apply(turn) };
      });
      if (!attempt.askOperator) return attempt.done;
      // The approval is remembered, so the next attempt passes, unless the files have changed what the call would do.
      await attempt.askOperator();
    }
  });
}

function reading(name: string): Deed {
  return { operation: "read_file", effects: ["read"], file: { name } };
}

function writing(irreversible: boolean): Effect[] {
  return irreversible ? ["write", "mutate"] : ["write"];
}
