import { execFileSync } from "node:child_process";
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import * as files from "node:fs/promises";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openBeneath, resolveRoots } from "../../src/policy/path-scope.js";
import { tempDir } from "../support/temp.js";

vi.mock("node:fs/promises", { spy: true });

function layOut() {
  const top = tempDir();
  for (const folder of ["root", "root/sub", "root-not"]) {
    mkdirSync(join(top, folder));
    writeFileSync(join(top, folder, "a"), folder);
  }
  const at = (path) => `${top}/${path}`;
  return { at, roots: resolveRoots([at("root")]) };
}

async function read(roots, path) {
  const handle = await openBeneath(roots, path);
  return handle.readFile("utf8").finally(() => handle.close());
}

test("opens files beneath a root: by a whole path, a relative one, or links that stay inside", async () => {
  const { at, roots } = layOut();
  symlinkSync("sub/a", at("root/link"));
  symlinkSync("root", at("alias"));
  expect(await read(roots, at("root/a"))).toBe("root");
  expect(await read(roots, "link")).toBe("root/sub");
  expect(await read(resolveRoots([at("alias")]), at("alias/a"))).toBe("root");
});

test("denies what is outside, and says the same whether or not it exists", async () => {
  const { at, roots } = layOut();
  symlinkSync(at("root-not/a"), at("root/file"));
  symlinkSync(at("root-not"), at("root/folder"));
  symlinkSync(at("root-not/none"), at("root/dangling"));
  const paths = [at("root-not/a"), "../root-not/a", "../none", "file", "folder/a", "folder/none", "dangling"];
  for (const path of [...paths, "a/".repeat(100_000)]) {
    await expect(read(roots, path), path).rejects.toMatchObject({ code: "denied" });
  }
});

test.each([
  ["file", "root/sub/a", "root-not/a"],
  ["folder", "root/sub", "root-not"],
])("denies a %s that is swapped for a link between the check and the open", async (_, swapped, target) => {
  const { at, roots } = layOut();
  vi.mocked(files.realpath).mockImplementationOnce(async () => {
    renameSync(at(swapped), at("old"));
    symlinkSync(at(target), at(swapped));
    return at("root/sub/a");
  });
  await expect(read(roots, "sub/a")).rejects.toMatchObject({ code: "denied" });
});

test("says what is wrong with a missing file, a folder and a FIFO", async () => {
  const { at, roots } = layOut();
  execFileSync("mkfifo", [at("root/pipe")]);
  await expect(read(roots, "none")).rejects.toThrow("does not exist");
  await expect(read(roots, "sub")).rejects.toThrow("not a regular file");
  await expect(read(roots, "pipe")).rejects.toThrow("not a regular file");
});

test("refuses a root that is not a folder", () => {
  expect(() => resolveRoots([layOut().at("none")])).toThrow(/input_roots: .* is not a folder/);
});
