import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sha256 } from "../../src/contract/sha256.js";
import { startFixture } from "../store/support.js";
import { tempDir } from "../support/temp.js";
import { everythingIn, openSession, openStore, refusal } from "./support.js";

const release = join(import.meta.dirname, "..", "released", "0e6d3bc");
const expected = JSON.parse(readFileSync(join(release, "expected.json"), "utf8"));
const id = expected.session;

function releasedState() {
  const state_dir = tempDir();
  cpSync(join(release, "state"), state_dir, { recursive: true });
  const dir = join(state_dir, "sessions", id);
  return { state_dir, dir, history: join(dir, "history.jsonl") };
}

async function expectWhole(state_dir: string) {
  const { store } = await openStore({ state_dir });
  expect(store.findByToken(expected.token)).toMatchObject({ id, spent: { runs: expected.spent_runs } });
  expect(store.history(id).map((change) => change.id)).toEqual(expected.history);
  expect(store.history(id).at(-1)).toMatchObject({ kind: "run", written: ["note.txt"], removed: ["bin.dat"] });
  expect([store.entry(id, "go.sh"), store.entry(id, "empty")]).toMatchObject([{ mode: 0o755 }, { kind: "folder" }]);
  for (const files of [expected.files, expected.files_after_rollback]) {
    expect(store.files(id)).toEqual(files);
    for (const file of files) expect(sha256(await store.read(id, file.name))).toBe(file.sha256);
    await store.inTurn(id, undefined, (turn) => turn.rollback(expected.rollback_before));
  }
  expect(readdirSync(join(state_dir, "sessions", id))).toEqual(["blobs"]);
}

test("a session of format 1 opens whole, wherever its migration is killed", { timeout: 90_000 }, async () => {
  let kills = 0;
  for (let code: number | null = null; code === null; kills += Number(code === null)) {
    const { state_dir } = releasedState();
    code = await startFixture(new URL("fixtures/migrate.mjs", import.meta.url), state_dir, String(kills + 1)).exited;
    expect([null, 0]).toContain(code);
    await expectWhole(state_dir);
  }
  expect(kills).toBeGreaterThan(20);
});

test("half a line that a crash left is not a change", async () => {
  const { state_dir, history } = releasedState();
  appendFileSync(history, '{"id":"run_torn","kind":"ru');
  await expectWhole(state_dir);
});

test("changes that were folded into the base stay forgotten, and their files stay", async () => {
  const { state_dir, history } = releasedState();
  const [, first = "", ...rest] = readFileSync(history, "utf8").split("\n");
  writeFileSync(history, [JSON.stringify({ v: 1, forgotten: 7, ...JSON.parse(first) }), ...rest].join("\n"));
  const { store } = await openStore({ state_dir, session_history_changes: 2 });
  const rollback = (before: string) => store.inTurn(id, undefined, (turn) => turn.rollback(before));
  expect(store.files(id)).toEqual(expected.files);
  expect(await rollback(expected.history[1])).toMatchObject([{ name: "data/売上 100%.csv" }]);
  await expect(rollback(expected.history[1])).rejects.toEqual(refusal("not_found", /oldest 8 changes/));
});

test("a name that was both a file and a folder becomes the file, and a rollback gives the folder", async () => {
  const { state_dir, history } = releasedState();
  const put = [{ ...expected.files[0], name: "data", executable: false }];
  const line = { id: "run_both", kind: "run", time: new Date().toISOString(), put, remove: [], mkdir: [], rmdir: [] };
  appendFileSync(history, `${JSON.stringify(line)}\n`);
  const { store } = await openStore({ state_dir });
  expect(store.files(id).map(({ name }) => name)).toEqual(["data", "go.sh", "note.txt"]);
  expect(await store.inTurn(id, undefined, (turn) => turn.rollback("run_both"))).toEqual(expected.files);
});

test.each([
  ["session.json", '{"v":2}\n', /format 2/],
  ["usage.json", "", /usage.json .* is damaged/],
  ["history.jsonl", '{"v":2}\n', /format 2/],
  ["history.jsonl", "junk\n", /history.jsonl .* is damaged/],
])("a session whose %s is %j is refused and left alone, and others go on", async (file, text, message) => {
  const { state_dir, dir } = releasedState();
  writeFileSync(join(dir, file), text);
  const before = everythingIn(dir);
  const { store, write } = await openSession({ state_dir });
  expect(() => store.files(id)).toThrow(refusal("unavailable", message));
  await expect(store.end(id)).rejects.toEqual(refusal("unavailable", message));
  expect((await write("a.txt", "one")).size).toBe(3);
  expect(everythingIn(dir)).toBe(before);
  rmSync(dir, { recursive: true });
  expect(() => store.get(id)).toThrow(refusal("not_found"));
});
