import { appendFileSync, readFileSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { RunResult } from "../../src/contract/result.js";
import type { Snapshot, Workspace } from "../../src/sessions/run-workspace.js";
import { contentsOf, filesLeft, openSession, openStore, refusal } from "./support.js";

type Session = ReturnType<typeof openSession>;
type FileLeft = Snapshot["files"][number];
const fileLeft = (name: string, content: string) => filesLeft({ [name]: content })[0] as FileLeft;

async function workspaceOf({ turn }: Session): Promise<Workspace> {
  let lent: Workspace | undefined;
  await turn((held) =>
    held.run("run_look", async (workspace) => {
      lent = workspace;
      return { status: "cancelled" } as RunResult;
    }),
  );
  return lent as Workspace;
}

describe("a run's changes", () => {
  test("reach the next run, with executable bits and empty folders, and roll back with them", async () => {
    const session = openSession();
    const tool = { ...fileLeft("bin/tool", "#!/bin/sh"), executable: true };
    await session.leave("run_1", { files: [tool], folders: ["bin", "empty", "empty/inner"] });
    await session.leave("run_2", { files: [{ ...tool, executable: false, changed: false }], folders: ["bin"] });
    expect(await workspaceOf(session)).toMatchObject({ files: [{ executable: false }], folders: ["bin"] });
    await session.rollback("run_2");
    const { files, folders } = await workspaceOf(session);
    expect(folders).toEqual(["bin", "empty", "empty/inner"]);
    expect(files).toMatchObject([{ name: "bin/tool", executable: true }]);
    expect(readFileSync(files[0]?.path ?? "", "utf8")).toBe("#!/bin/sh");
  });

  test("store equal contents once, and do not read a file that is unchanged", async () => {
    const { store, id, write, leave, blobs } = openSession();
    await write("old", "same");
    const unchanged = { ...fileLeft("old", "same"), path: "/nonexistent", changed: false };
    await leave("run_1", { files: [unchanged, ...filesLeft({ a: "same", b: "same", c: "" })] });
    expect(await contentsOf(store, id)).toEqual({ old: "same", a: "same", b: "same", c: "" });
    expect(blobs()).toHaveLength(2);
    expect(store.history(id)[1]).toMatchObject({ id: "run_1", kind: "run", written: ["a", "b", "c"], removed: [] });
  });

  function sparse(): Partial<Snapshot> {
    const file = fileLeft("sparse", "");
    truncateSync(file.path, 2 ** 40);
    return { files: [{ ...file, size: 2 ** 40 }] };
  }

  function linked(): Partial<Snapshot> {
    const [link, target] = [fileLeft("link", "abcd"), fileLeft("target", "host")];
    rmSync(link.path);
    symlinkSync(target.path, link.path);
    return { files: [link, ...filesLeft({ a: "1", b: "2" })] };
  }

  test.each<[string, () => Partial<Snapshot>, string, RegExp]>([
    ["a sparse terabyte", sparse, "disk_limit", /1048576 MiB.*session_disk_mb.* is 1 MiB/],
    ["too many folders", () => ({ folders: [..."abcdef"] }), "disk_limit", /6 files and folders/],
    ["more than was walked", () => ({ complete: false }), "disk_limit", /too many files/],
    ["a name that leaves", () => ({ folders: ["../up"] }), "disk_limit", /: a name that it made has a "\.\." part/],
    ["a link in a file's place", linked, "sandbox_error", /storage failed/],
    ["a file that grew", () => ({ files: [{ ...fileLeft("a", "long"), size: 1 }] }), "sandbox_error", /changed/],
  ])("are refused for %s, with the old files intact", async (_, snapshot, status, message) => {
    const { store, id, write, leave, blobs } = openSession({ session_disk_mb: 1, session_max_files: 5 });
    await write("kept", "safe");
    expect(await leave("run_1", snapshot())).toEqual({ status, message: expect.stringMatching(message) });
    expect(await contentsOf(store, id)).toEqual({ kept: "safe" });
    expect(blobs()).toHaveLength(1);
    expect(store.history(id).at(-1)).toMatchObject({ id: "run_1", written: [] });
  });

  test("that are refused leave the run's own failure as its status", async () => {
    const result = await openSession().leave("run_1", { complete: false }, { status: "timeout", message: "Too slow." });
    expect(result).toEqual({ status: "timeout", message: expect.stringMatching(/^Too slow\. .*not saved/) });
  });
});

describe("a file write", () => {
  test("is held to the quota, which counts a replaced file once", async () => {
    const { write } = openSession({ session_disk_mb: 1 });
    await write("a", Buffer.alloc(2 ** 20, 1));
    await write("a", Buffer.alloc(2 ** 20, 2));
    await expect(write("b", "x")).rejects.toEqual(refusal("too_large", /1.1 MiB.*is 1 MiB/));
  });

  test("may shrink a session that is over a lowered quota", async () => {
    const { settings, id, write } = openSession();
    await write("a", Buffer.alloc(3 * 2 ** 20));
    const { store } = openStore({ ...settings, session_disk_mb: 1 });
    await store.inTurn(id, undefined, (turn) => turn.write("a", Buffer.alloc(2 ** 21)));
    expect(store.files(id)).toMatchObject([{ size: 2 ** 21 }]);
  });

  test("refuses a bad name, and a clash of file and folder", async () => {
    const { store, id, write, turn } = openSession();
    await write("dir/file", "x");
    await write("__proto__", "y");
    await expect(write("../x", "")).rejects.toEqual(refusal("invalid_request"));
    await expect(write("dir", "")).rejects.toEqual(refusal("conflict", /is a folder/));
    await expect(write("dir/file/x", "")).rejects.toEqual(refusal("conflict", /is a file/));
    await expect(turn((held) => held.delete("dir"))).rejects.toEqual(refusal("conflict", /not empty/));
    await expect(store.read(id, "constructor")).rejects.toEqual(refusal("not_found"));
    await turn((held) => held.delete("dir/file"));
    await turn((held) => held.delete("dir"));
    await write("dir", "now a file");
    expect(store.files(id).map(({ name }) => name)).toEqual(["__proto__", "dir"]);
  });
});

describe("history", () => {
  test("any mix of changes can be rolled back to any point, rollbacks included, also after a restart", async () => {
    const name = fc.constantFrom("a", "b", "d/c");
    const content = fc.constantFrom("", "1", "22");
    const step = fc.oneof(
      fc.record({ write: name, content }),
      fc.record({ run: fc.dictionary(name, content) }),
      fc.record({ back: fc.nat() }),
    );
    const holds = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 14 }), async (steps) => {
      const { store, settings, id, write, leave, rollback } = openSession({ session_history_changes: 5 });
      const before = new Map<string, Record<string, string>>();
      let model: Record<string, string> = {};
      for (const next of steps) {
        const earlier = model;
        if ("write" in next) {
          model = { ...model, [next.write]: next.content };
          await write(next.write, next.content);
        } else if ("run" in next) {
          model = { ...next.run };
          await leave(`run_${before.size}`, { files: filesLeft(model) });
        } else {
          const target = store.history(id)[next.back % 6]?.id;
          model = before.get(target ?? "") ?? {};
          await rollback(target);
        }
        before.set(store.history(id).at(-1)?.id ?? "", earlier);
        expect(await contentsOf(store, id)).toEqual(model);
      }
      const { store: reopened } = openStore(settings);
      expect(await contentsOf(reopened, id)).toEqual(model);
      expect(reopened.history(id)).toEqual(store.history(id));
      expect(store.history(id)).toHaveLength(5);
    });
    await fc.assert(holds, { seed: 5, numRuns: 10 });
  });

  test("stays within its size, and says so of a change that it has dropped", async () => {
    const { store, id, write, rollback, blobs } = openSession({ session_history_mb: 1 });
    const changes: string[] = [];
    for (let n = 0; n < 8; n++) {
      changes.push((await write("big", Buffer.alloc(400_000, n))).change);
      expect(blobs().length).toBeLessThanOrEqual(3);
    }
    await expect(rollback(changes[1])).rejects.toEqual(refusal("not_found", /oldest 6 changes were dropped/));
    await rollback(changes[7]);
    expect((await store.read(id, "big"))[0]).toBe(6);
    expect(await rollback()).toEqual([]);
  });

  test("ignores half a line that a crash left, and writes over it", async () => {
    const { store, settings, id, dir, write } = openSession();
    await write("a", "1");
    appendFileSync(join(dir, "history.jsonl"), '{"id":"run_torn","kind":"ru');
    expect(await contentsOf(store, id)).toEqual({ a: "1" });
    await write("b", "2");
    expect(await contentsOf(openStore(settings).store, id)).toEqual({ a: "1", b: "2" });
  });
});
