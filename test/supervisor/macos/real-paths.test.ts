import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { resolvePaths } from "../../../supervisor/macos/real-paths.js";
import { tempDir } from "../../support/temp.js";

test("gives the real path and every link on the way to it, and leaves out what is gone or loops", () => {
  const root = tempDir();
  mkdirSync(`${root}/cellar/3.12/bin`, { recursive: true });
  mkdirSync(`${root}/opt`);
  symlinkSync("../cellar/3.12", `${root}/opt/python`);
  symlinkSync(`${root}/opt/python`, `${root}/current`);
  symlinkSync("loop", `${root}/loop`);
  expect(resolvePaths([`${root}/current/bin`, `${root}/gone`, `${root}/loop`])).toEqual({
    readOnly: [`${root}/cellar/3.12/bin`],
    links: [`${root}/current`, `${root}/opt/python`],
  });
});
