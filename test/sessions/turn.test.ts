import { text } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Changes } from "../../src/sessions/types.js";
import { contentsOf, file, folder, link, mtimeUs, openSession, openStore, refusal } from "./support.js";

const large = "x".repeat(100_000);

describe("a run's changes", () => {
  test("keep links, modes, times and empty folders, also after a restart, and roll back with them", async () => {
    const { settings, id, leave, rollback } = await openSession();
    const put = [
      folder("bin", { mode: 0o555 }),
      file("bin/tool", "#!", { mode: 0o4750 }),
      link("l", "bin/tool"),
      folder("e"),
    ];
    await leave("run_1", { put });
    await leave("run_2", { removed: ["e"], put: [link("bin", "/"), file("l", "", { mtimeUs: 1e30 })] });
    const { store } = await openStore(settings);
    const entries = () => put.map(({ name }) => store.entry(id, name));
    expect(entries()).toMatchObject([link("bin", "/"), undefined, { kind: "file", mtimeUs: 4294967295e6 }, undefined]);
    await rollback("run_2");
    expect(entries()).toMatchObject([put[0], { kind: "file", mode: 0o750, mtimeUs }, put[2], put[3]]);
    expect(store.history(id).at(-1)).toMatchObject({ written: ["bin/tool", "l"], removed: ["bin"] });
  });

  test("store equal contents once, and do not read a content that is stored", async () => {
    const { store, id, write, leave, stored } = await openSession();
    const { sha256 } = await write("old", "same");
    const moved = file("new", "not read", { size: 4, sha256 });
    const put = [moved, file("a", "same"), file("b", large), file("c", large), file("d", "")];
    await leave("run_1", { removed: ["old"], put });
    expect(await contentsOf(store, id)).toEqual({ new: "same", a: "same", b: large, c: large, d: "" });
    expect(stored()).toHaveLength(3);
    expect(store.history(id)[1]).toMatchObject({ kind: "run", written: ["a", "b", "c", "d", "new"], removed: ["old"] });
  });

  test("that list only what is there leave the very same tree for the next run", async () => {
    const { write, run, leave } = await openSession();
    await write("d/a", "1");
    const seen = [];
    await run("run_1", ({ entries }) => seen.push(entries));
    await leave("run_2", { put: structuredClone([...seen[0].values()]), removed: ["missing"] });
    await run("run_3", ({ entries }) => seen.push(entries));
    expect(seen[1]).toBe(seen[0]);
  });

  test.each<[string, Partial<Changes>, string, RegExp]>([
    ["a sparse terabyte", { put: [file("a", "", { size: 2 ** 40 })] }, "disk_limit", /1048576.1 MiB.* is 1 MiB/],
    ["too many folders", { put: [folder("a/b/c/d/e")] }, "disk_limit", /6 files and folders/],
    ["more than was listed", { complete: false }, "disk_limit", /too many files/],
    ["a name that leaves", { put: [folder("../up")] }, "disk_limit", /: a name that it made has a "\.\." part/],
    ["a file beneath a file", { put: [file("d/x", ""), file("d", "")] }, "disk_limit", /beneath a file or link/],
    ["a file beneath a link", { put: [link("d", "/"), file("d/x", "")] }, "disk_limit", /beneath a file or link/],
    ["a link to no path", { put: [link("l", "a\0")] }, "disk_limit", /not a path/],
    ["an unknown content", { put: [file("a", "", { sha256: "../x" })] }, "sandbox_error", /does not have/],
    ["a file that grew", { put: [file("a", large), file("b", "long", { size: 1 })] }, "sandbox_error", /changed/],
    ["a file that shrank", { put: [file("a", large, { size: 200_000 })] }, "sandbox_error", /changed/],
    ["contents that never come", { put: [file("a", "1")], async *read() {} }, "sandbox_error", /changed/],
  ])("are refused for %s, with the old files intact", async (_, changes, status, message) => {
    const { store, id, write, leave, stored } = await openSession({ session_disk_mb: 1, session_max_files: 5 });
    await write("kept", "safe");
    expect(await leave("run_1", changes)).toEqual({ status, message: expect.stringMatching(message) });
    expect(await contentsOf(store, id)).toEqual({ kept: "safe" });
    expect(stored()).toHaveLength(1);
    expect(store.history(id).at(-1)).toMatchObject({ id: "run_1", written: [] });
  });

  test("that are refused leave the run's own failure as its status", async () => {
    const { leave } = await openSession();
    const result = await leave("run_1", { complete: false }, { status: "timeout", message: "Too slow." });
    expect(result).toEqual({ status: "timeout", message: expect.stringMatching(/^Too slow\. .*not saved/) });
  });

  test("are seen whole or not at all while a large commit lets other work go on", async () => {
    const { settings, id, leave, database } = await openSession();
    const put = (content: string) => Array.from({ length: 1000 }, (_, n) => file(`${content}${n}`, `${n}`));
    await leave("run_1", { put: put("a") });
    const { store: other } = await openStore(settings);
    const sights = new Set<string>();
    const isHalfway = () => database.get("SELECT 1 FROM session_entries, sessions WHERE until > version") !== undefined;
    const timer = setInterval(
      () => isHalfway() && sights.add(`${other.files(id).filter(({ name }) => name < "b").length}`),
      1,
    );
    await leave("run_2", { removed: put("a").map(({ name }) => name), put: put("b") }).finally(() =>
      clearInterval(timer),
    );
    expect(sights).toEqual(new Set(["1000"]));
    expect(other.files(id).map(({ name }) => name[0])).toEqual(Array(1000).fill("b"));
  });
});

test("a link is not listed, read or written through, and can be deleted", async () => {
  const { store, id, leave, write, turn } = await openSession();
  await leave("run_1", { put: [file("d/a", "1"), link("to-file", "d/a"), link("to-folder", "d")] });
  expect(store.files(id)).toMatchObject([{ name: "d/a" }]);
  await expect(store.read(id, "to-file")).rejects.toEqual(refusal("not_found", /symbolic link/));
  await expect(store.read(id, "to-folder/a")).rejects.toEqual(refusal("not_found"));
  for (const name of ["to-file", "to-folder/b"]) {
    await expect(write(name, "2")).rejects.toEqual(refusal("conflict", /symbolic link/));
  }
  await turn((held) => held.delete("to-folder"));
  expect(await contentsOf(store, id)).toEqual({ "d/a": "1" });
});

test("a write keeps the file's mode and sets its time to now, and a new name sets its folder's", async () => {
  const { store, id, leave, write } = await openSession();
  await leave("run_1", { put: [folder("d"), file("d/a", "1", { mode: 0o700 })] });
  const start = Date.now() * 1000;
  await write("d/a", "1");
  expect(store.entry(id, "d/a")).toMatchObject({ mode: 0o700, mtimeUs: expect.toSatisfy((time) => time >= start) });
  expect(store.entry(id, "d")).toEqual(folder("d"));
  await write("d/e/f", "2");
  expect(store.entry(id, "d")?.mtimeUs).toBeGreaterThanOrEqual(start);
});

test.each(["", "small", large])(
  "a stream gives the version that it opened, though that is dropped (%#)",
  async (content) => {
    const { store, id, write, stored } = await openSession({ session_history_changes: 1 });
    const { sha256 } = await write("a", content);
    const { size, body } = await store.stream(id, "a");
    for (const next of "12") await write("a", next);
    expect(stored()).not.toContain(sha256);
    expect([size, await text(body)]).toEqual([content.length, content]);
  },
);

describe("a file write", () => {
  test("is held to the quota, which counts a replaced file once", async () => {
    const { write } = await openSession({ session_disk_mb: 1 });
    await write("a", Buffer.alloc(2 ** 20, 1));
    await write("a", Buffer.alloc(2 ** 20, 2));
    await expect(write("b", "x")).rejects.toEqual(refusal("too_large", /1.1 MiB.*is 1 MiB/));
  });

  test("may shrink a session that is over a lowered quota", async () => {
    const { settings, id, write } = await openSession();
    await write("a", Buffer.alloc(3 * 2 ** 20));
    const { store } = await openStore({ ...settings, session_disk_mb: 1 });
    await store.inTurn(id, undefined, (turn) => turn.write("a", Buffer.alloc(2 ** 21)));
    expect(store.files(id)).toMatchObject([{ size: 2 ** 21 }]);
  });

  test("refuses a bad name, and a clash of file and folder", async () => {
    const { store, id, write, turn } = await openSession();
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
      const { store, settings, id, write, leave, rollback } = await openSession({ session_history_changes: 5 });
      const before = new Map<string, Record<string, string>>();
      let model: Record<string, string> = {};
      for (const next of steps) {
        const earlier = model;
        if ("write" in next) {
          model = { ...model, [next.write]: next.content };
          await write(next.write, next.content);
        } else if ("run" in next) {
          model = { ...next.run };
          await leave(`run_${before.size}`, {
            removed: ["a", "b", "d"],
            put: Object.entries(model).map(([name, content]) => file(name, content)),
          });
        } else {
          const target = store.history(id)[next.back % 6]?.id;
          model = before.get(target ?? "") ?? {};
          await rollback(target);
        }
        before.set(store.history(id).at(-1)?.id ?? "", earlier);
        expect(await contentsOf(store, id)).toEqual(model);
      }
      const { store: reopened } = await openStore(settings);
      expect(await contentsOf(reopened, id)).toEqual(model);
      expect(reopened.history(id)).toEqual(store.history(id));
      expect(store.history(id)).toHaveLength(5);
    });
    await fc.assert(holds, { seed: 5, numRuns: 10 });
  });

  test("stays within its size, and says so of a change that it has dropped", async () => {
    const { store, id, write, rollback, stored } = await openSession({ session_history_mb: 1 });
    const changes: string[] = [];
    for (let n = 0; n < 8; n++) {
      changes.push((await write("big", Buffer.alloc(400_000, n))).change);
      expect(stored().length).toBeLessThanOrEqual(3);
    }
    await expect(rollback(changes[1])).rejects.toEqual(refusal("not_found", /oldest 6 changes were dropped/));
    await rollback(changes[7]);
    expect((await store.read(id, "big"))[0]).toBe(6);
    expect(await rollback()).toEqual([]);
  });

  test("does not count a content that was only moved", async () => {
    const { store, id, write, leave } = await openSession({ session_history_mb: 1 });
    const { sha256, size } = await write("0", Buffer.alloc(2 ** 21));
    for (const n of [1, 2])
      await leave(`run_${n}`, { removed: [`${n - 1}`], put: [file(`${n}`, "", { sha256, size })] });
    expect(store.history(id)).toHaveLength(3);
  });
});
