import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { sha256 } from "../../src/contract/sha256.js";
import { tempDir } from "../support/temp.js";
import { changesOf, file, folder, link, openSession, sandboxUid, terms } from "./support.js";

const large = "x".repeat(100_000);

/** What a real folder holds, as entries. */
function entriesIn(root: string, prefix = ""): [string, object][] {
  return fs.readdirSync(join(root, prefix)).flatMap((part) => {
    const [name, path] = [prefix + part, join(root, prefix + part)];
    const stats = fs.lstatSync(path, { bigint: true });
    expect(Number(stats.uid)).toBe(sandboxUid ?? process.getuid?.());
    const entry = { name, mode: Number(stats.mode) & 0o777, mtimeUs: Number(stats.mtimeNs / 1000n) };
    if (stats.isSymbolicLink()) return [[name, { ...entry, mode: 0o777, kind: "link", target: fs.readlinkSync(path) }]];
    if (stats.isDirectory()) return [[name, { ...entry, kind: "folder" }], ...entriesIn(root, `${name}/`)];
    return [[name, { ...entry, kind: "file", size: Number(stats.size), sha256: sha256(fs.readFileSync(path)) }]];
  });
}

async function openCheckedOut() {
  const session = await openSession();
  let path = "";
  const look = (changes = {}) =>
    session.run("run_1", async ({ checkout, keep }) => {
      path = await checkout();
      await keep(changesOf(changes));
    });
  await look();
  return { ...session, look, path, stat: (name: string) => fs.lstatSync(join(path, name), { bigint: true }) };
}

test("a checkout holds exactly the session's entries after any changes, and nothing is written through a link", async () => {
  const outside = tempDir();
  const { run, look, path } = await openCheckedOut();
  const name = fc.constantFrom("a", "a/b", "a/b/c", "a-", "d", "d/b");
  const more = fc.record({ mode: fc.constantFrom(0o755, 0o500, 0o777), mtimeUs: fc.integer({ min: 0, max: 4e15 }) });
  const entry = fc.oneof(
    fc.tuple(name, fc.constantFrom("", "1", large), more).map((given) => file(...given)),
    fc.tuple(name, more).map((given) => folder(...given)),
    name.map((name) => link(name, outside)),
  );
  const changes = fc.record({ put: fc.array(entry, { maxLength: 3 }), removed: fc.array(name, { maxLength: 1 }) });
  const before = fs.statSync(outside);
  for (const next of fc.sample(changes, { seed: 11, numRuns: 100 })) {
    await look(next);
    await run("run_2", ({ entries }) => {
      const stored = [...entries].map(([name, { content: _, ...entry }]) => [name, entry]);
      expect(Object.fromEntries(entriesIn(path))).toEqual(Object.fromEntries(stored));
    });
  }
  expect(fs.statSync(outside)).toEqual(before);
  expect(fs.statSync(path)).toMatchObject({ mode: 0o40755, uid: sandboxUid ?? process.getuid?.() });
});

test("only what changed is touched, and a large file takes no more disk", async () => {
  const { look, write, stat, dir } = await openCheckedOut();
  await look({ put: [file("d/large", large), file("d/small", "1"), file("twin", large, { mode: 0o600 })] });
  const before = [stat("d/large"), stat("d/small"), stat("twin")];
  expect(before.map(({ nlink }) => nlink)).toEqual([2n, 1n, 1n]);
  expect(stat("d/large").ino).toBe(fs.statSync(join(dir, "blobs", sha256(large)), { bigint: true }).ino);
  await write("d/new", "2");
  await look();
  expect([stat("d/large"), stat("d/small"), stat("twin")]).toEqual(before);
  expect(stat("d/new").size).toBe(1n);
});

test("a checkout stays as it is while a run has it, and goes once its session has ended", async () => {
  const { store, id, run, path } = await openCheckedOut();
  await run("run_2", async ({ checkout, keep }) => {
    await checkout();
    await keep(changesOf({ put: [file("a", "1")] }));
    await store.end(id);
    expect(fs.readdirSync(path)).toEqual([]);
  });
  await expect.poll(() => fs.existsSync(path)).toBe(false);
});

test("beyond 256 checkouts the least recently used goes, but not one in use", async () => {
  const { store, run } = await openSession();
  const paths: string[] = [];
  await run("run_1", async ({ checkout }) => {
    paths.push(await checkout());
    while (paths.length < 258) {
      const { session } = await store.create(terms);
      await using turn = await store.takeTurn(session.id, undefined);
      using other = turn.lendTo("run_1");
      paths.push(await other.checkout());
    }
    await expect.poll(() => paths.slice(0, 3).map(fs.existsSync)).toEqual([true, false, true]);
  });
});

test("an ordinary user can update and drop a checkout whose modes shut that user out", () => {
  const fixture = join(import.meta.dirname, "fixtures", "shut.mjs");
  expect(execFileSync(process.execPath, [fixture], { encoding: "utf8" })).toBe("0 555 true 0\n");
});

test.skipIf(spawnSync("make", ["-v"]).error)(
  "make rebuilds after a write, and is up to date otherwise, also after a rollback",
  async () => {
    const { look, write, rollback, path } = await openCheckedOut();
    const isUpToDate = () =>
      look().then(() => execFileSync("make", ["-n", "-C", path], { encoding: "utf8" }).includes("up to date"));
    await look({
      put: [file("Makefile", "out: in\n\tcp in out\n"), file("in", "1", { mtimeUs: 1e15 }), file("out", "1")],
    });
    expect(await isUpToDate()).toBe(true);
    const { change } = await write("in", "2");
    expect(await isUpToDate()).toBe(false);
    await rollback(change);
    expect(await isUpToDate()).toBe(true);
  },
);
