// These scripts are only ever text for a pure function. None is run.
import fc from "fast-check";
import { expect, test } from "vitest";
import { scan } from "../../../src/policy/shell/scan.js";
import { forcesGitPush, shellRule } from "../../../src/policy/shell/screen.js";
import { runAction } from "../support.js";

const strict = shellRule({ strict: true, programs: [] });
const reasonFor = async (run) => (await strict(runAction(typeof run === "string" ? { code: run } : run)))?.reason;

const denied = {
  "the program sudo": ["sudo ls", "/usr/bin/sudo ls", "'su'do ls", "s\\udo ls", "A=1 B=2 sudo ls", ">log sudo ls"],
  "the program curl": [
    "ls; curl x",
    "ls&&curl x",
    "ls | curl x",
    "ls\ncurl x",
    "ls # note\ncurl x",
    "echo a#b; curl x",
    "(curl x)",
    "((curl x) | cat)",
    "{ curl x; }",
    "if ! curl x; then :; fi",
    "for a in 1; do curl x; done",
    "case $a in (b|c) ls;; *) curl x;; esac",
    "case $a in b) ls;; esac; curl x",
    "f() { curl x; }",
    "function f { curl x; }",
    'echo "$(curl x)"',
    "echo `curl x`",
    "echo $(( $(curl x) + 1 ))",
    'echo "$\u007ba:-$(curl x)}"',
    "a=($(curl x))",
    "diff <(curl x) b",
    "cat <<E\n$(curl x)\nE",
    "cat <<E\ntext\nE\ncurl x",
    "echo $((1<<2))\ncurl x",
    "[[ -f a ]] && curl x",
    "env -u A B=1 nice -n 5 timeout -s KILL 5 curl x",
    "xargs -n 1 curl",
    "find . -exec ls {} \\; -exec curl {} +",
    "bash -ec 'curl x'",
    "sh <<'E'\ncurl x\nE",
    "trap 'curl x' EXIT",
    "cu\\\nrl x",
  ],
  "the program at": ["at noon"],
  "the program dd": ["dd if=a of=b"],
  "recursive delete": ["/", "/*", "//", "~", "~/", '"$HOME"/*', ".", "./*", "..", "*", "/usr/", "/tmp/a/../.."]
    .map((target) => `rm -rf ${target}`)
    .concat("rm / --recursive", "rm -f -R /etc", "find / -name a -delete", "find . -delete"),
  "write to /etc": ["echo >/etc/a", "echo 2>> //etc/./a", "ls | tee -a /etc/a", "cp a /etc", "sed -i s/a/b/ /etc/a"],
  "block device": ["cat a > /dev/sda", "cp a /dev/nvme0n1", "cat a &>/dev/disk2"],
  "file system": ["mkfs.ext4 a", "mkfs -t ext4 a"],
  "fork bomb": [":(){ :|:& };:", "b () {\n b | b &\n}\nb", "function b { b & b; }", "b() ( b | b & )"],
  eval: ['eval "$a"'],
  history: ["history -c", "unset HISTFILE", "export HISTSIZE=0", "> ~/.bash_history", "rm .zsh_history"],
  PATH: ["PATH=/a ls", "export PATH=/a:$PATH", "PATH+=:/a", "env PATH=/a ls", "unset PATH", "LD_PRELOAD=a.so ls"],
};

test.each(Object.entries(denied))("strict denies %s", async (what, scripts) => {
  for (const script of scripts) expect(await reasonFor(script), script).toEqual(expect.stringContaining(what));
});

test.each([
  "echo at noon",
  "echo 'a; sudo b' \"c | curl d\" e\\;wget",
  "ls # then; sudo reboot",
  "echo $(date) at noon `date` at one",
  "grep -c curl a.log > chmod",
  "cat <<E\nsudo ls\nE",
  "cat <<'E'\n$(curl x)\nE",
  "python3 - <<-E\n\tat = 1\n\teval('1')\n\tE",
  "for at in curl wget; do echo $at; done",
  "case $a in\n at) ls;;\n curl|wget) ls;;\nesac",
  "tools=(curl\n wget)",
  "[[ $a =~ (curl|wget) ]]",
  "(( at = 1 )); echo $(( dd + (at * 2) ))",
  "command -v curl",
  "bash notes.sh <<< 'at noon'",
  "rm -rf build ./dist/* /tmp/scratch ~/cache; rm *",
  "find . -name '*.pyc' -delete",
  "cat /etc/passwd > users; cp /etc/passwd .; ls 2>/dev/null >&2",
  "work() { sleep 1; }; work & work & wait",
  "echo $PATH; MYPATH=1 PYTHONPATH=. ls; history",
])("strict lets %j pass", async (script) => {
  expect(await reasonFor(script)).toBeUndefined();
});

test("screens a command as words, with its arguments, its input and its variables", async () => {
  expect(await reasonFor({ command: ["echo", "a; sudo b"] })).toBeUndefined();
  expect(await reasonFor({ command: ["/bin/chmod", "600", "a"] })).toContain("chmod");
  expect(await reasonFor({ command: ["sh", "-c"], args: ["wget x"] })).toContain("wget");
  expect(await reasonFor({ command: ["bash"], stdin: Buffer.from("wget x") })).toContain("wget");
  expect(await reasonFor({ command: ["ls"], env: { PATH: "/a" } })).toContain("PATH");
});

test("leaves other languages alone, and everything when it is off", async () => {
  expect(await reasonFor({ language: "python", code: "eval ('1')" })).toBeUndefined();
  expect(await shellRule({ strict: false, programs: [] })(runAction({ code: "sudo ls" }))).toBeUndefined();
});

test("denies the operator's own programs without the preset", async () => {
  const rule = shellRule({ strict: false, programs: ["make"] });
  expect((await rule(runAction({ code: "nice make" })))?.outcome).toBe("deny");
  expect(await rule(runAction({ code: "eval sudo ls" }))).toBeUndefined();
});

test.each([
  ["substitutions", "$(".repeat(1000)],
  ["groups", "{ ".repeat(1000)],
  ["launchers", "env ".repeat(1000)],
  ["searches", `find ${"-exec ".repeat(40_000)}`],
  ["commands", "ls\n".repeat(10_001)],
  ["characters", "#".repeat(300_000)],
])("denies a script with more %s than it can follow", async (_, script) => {
  expect(await reasonFor(script)).toContain("cannot follow");
});

test("reads any text to its end", () => {
  const pieces = [..." \n;&|()<>'\"\\$`{}#=a1", "<<", "case a in ", "[[ ", "function ", "$((", "\r", "\0"];
  const script = fc.array(fc.constantFrom(...pieces), { maxLength: 25 }).map((parts) => parts.join(""));
  const property = fc.property(script, (text) => scan(text).every(({ words }) => words.length <= text.length));
  fc.assert(property, { seed: 5, numRuns: 3000 });
});

test.each(
  [
    ["git push --force", true],
    ["cd a && git -C b -c x=y push origin main -uf", true],
    ["git push --force-with-lease=main origin", true],
    ["git push origin +main", true],
    ["sh -c 'git push --mirror'", true],
    [`${"ls\n".repeat(100_000)}git push -f`, true],
    ["git push --follow-tags origin fix-f", false],
    ["echo git push --force", false],
    ["git commit -m 'push --force'", false],
  ].map(([code, forced]) => ({ code, forced, name: String(code).slice(-50) })),
)("forced push: $name", ({ code, forced }) => {
  expect(forcesGitPush(runAction({ code }).run)).toBe(forced);
});
