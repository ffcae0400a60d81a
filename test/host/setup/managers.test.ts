import { expect, test } from "vitest";
import { installCommand, managers, packagesFor } from "../../../src/host/setup/managers.js";

const named = (name: string) => managers.find(({ program }) => program === name);

test.each([
  [
    "apt-get",
    "sudo apt-get update -qq && sudo apt-get install -y --no-install-recommends bubblewrap fonts-wqy-microhei",
  ],
  ["dnf", "sudo dnf install -y bubblewrap wqy-microhei-fonts"],
  ["pacman", "sudo pacman -S --needed --noconfirm bubblewrap wqy-microhei"],
  ["apk", "sudo apk update && sudo apk add bubblewrap font-wqy-zenhei"],
  ["zypper", "sudo zypper --non-interactive install --no-recommends bubblewrap wqy-microhei-fonts"],
])("an ordinary user of %s gets the exact command", (name, command) => {
  const manager = named(name);
  expect(installCommand(manager, packagesFor(manager, ["bubblewrap", "font"]), false)).toBe(command);
});

test("root and Homebrew need no sudo", () => {
  expect(installCommand(named("dnf"), ["bubblewrap"], true)).toBe("dnf install -y bubblewrap");
  expect(installCommand(named("brew"), packagesFor(named("brew"), ["python"]), false)).toBe("brew install python@3.13");
});

test("an unknown system is told what to install in plain words", () => {
  expect(installCommand(undefined, packagesFor(undefined, ["bubblewrap", "font"]), false)).toContain(
    "bubblewrap, a CJK font",
  );
});
