import { expect, test } from "vitest";
import { installCommand, packagesFor, pythonPackage } from "../../../src/host/setup/packages.js";

test("a user of apt gets the exact command, with sudo unless root", () => {
  expect(installCommand(true, packagesFor(true, ["bubblewrap", "font"]), false)).toBe(
    "sudo apt-get update -qq && sudo apt-get install -y --no-install-recommends bubblewrap fonts-wqy-microhei",
  );
  expect(installCommand(true, [pythonPackage(true, "pillow")], true)).toBe(
    "apt-get update -qq && apt-get install -y --no-install-recommends python3-pil",
  );
});

test("any other system is told what to install in plain words", () => {
  expect(installCommand(false, packagesFor(false, ["bubblewrap", "font"]), false)).toContain("bubblewrap, a CJK font");
  expect(installCommand(false, [pythonPackage(false, "pillow")], false)).toContain("Python's pillow");
});
