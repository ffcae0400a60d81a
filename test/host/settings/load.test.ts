import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { SettingsError } from "../../../src/host/settings/error.js";
import { loadSettings } from "../../../src/host/settings/load.js";
import { tempDir } from "../../support/temp.js";

function saved(content) {
  const path = join(tempDir(), "settings.yaml");
  writeFileSync(path, content);
  return path;
}

test("a flag beats a variable, which beats the file, which beats a command's default", () => {
  const settings = loadSettings({
    flags: { port: "1" },
    env: { FUMEHOOD_PORT: "2", FUMEHOOD_QUEUE: "2", FUMEHOOD_CONFIG: saved("port: 3\nqueue: 3\nconcurrency: 3") },
    defaults: { port: 4, queue: 4, concurrency: 4, warm: false },
  });
  expect(settings).toMatchObject({ port: 1, queue: 2, concurrency: 3, warm: false, host: "127.0.0.1" });
});

test("reads switches, lists and structures from text", () => {
  const env = {
    FUMEHOOD_WARM: "OFF",
    FUMEHOOD_CGROUPS: "on",
    FUMEHOOD_API_KEYS: "one, two,",
    FUMEHOOD_OPERATOR_KEY: "0123\n",
    FUMEHOOD_PROFILES: '{"python":{"limits":{"timeout_ms":5}}}',
  };
  expect(loadSettings({ env, flags: { preload: "" } })).toMatchObject({
    warm: false,
    cgroups: true,
    api_keys: ["one", "two"],
    operator_key: "0123",
    preload: [],
    profiles: { python: { limits: { timeout_ms: 5 } } },
  });
});

test("takes an empty variable or key as unset, and leaves the clients' variables alone", () => {
  const env = {
    FUMEHOOD_PORT: "",
    FUMEHOOD_URL: "x",
    FUMEHOOD_API_KEY: "x",
    FUMEHOOD_SERVICE_HOST: "x",
    FUMEHOOD_WORKSPACE: "x",
  };
  expect(loadSettings({ env, config: saved("queue:\n") })).toEqual(loadSettings());
  expect(loadSettings({ config: saved("# nothing yet\n") })).toEqual(loadSettings());
});

test.each([
  ["YAML with CRLF and a byte order mark", "\ufeffport: 9\r\nwarm: off\r\n"],
  ["YAML with CR alone", "port: 9\rwarm: no\r"],
  ["YAML with quoted values", '---\nport: "9"\nwarm: "false"'],
  ["JSON with tabs and a trailing comma", '{\n\t"port": 9,\n\t"warm": false,\n}\n'],
  ["JSON with comment lines", '// ours\n{\n  // not 8700\n  "port": 9, "warm": false }'],
  ["YAML pasted from a web page", "port:\u00a09\nwarm\u00a0: off\npreload:\n\u00a0\u00a0-\u00a0bash"],
  ["UTF-16", Buffer.from('\ufeff{"port":9,"warm":false}', "utf16le")],
])("reads %s", (_, content) => {
  expect(loadSettings({ config: saved(content) })).toMatchObject({ port: 9, warm: false });
});

test("reads switches and numbers inside a profile as it does those at the top", () => {
  const config = saved(
    "profiles:\n  python:\n    warm: off\n    args: [off]\n    limits: { timeout_ms: 60_000, cpu_ms: 5_000 }",
  );
  expect(loadSettings({ config }).profiles).toEqual({
    python: { warm: false, args: ["off"], limits: { timeout_ms: 60_000, cpu_ms: 5_000 } },
  });
});

test("takes a file's paths from its own folder, and expands ~", () => {
  const config = saved("state_dir: state\nruntime_dir: ~/runtime");
  const expected = { state_dir: join(dirname(config), "state"), runtime_dir: join(homedir(), "runtime") };
  expect(loadSettings({ config })).toMatchObject(expected);
  expect(loadSettings({ config, flags: { state_dir: "here" } }).state_dir).toBe(join(process.cwd(), "here"));
});

test.each([
  [{ env: { FUMEHOOD_PORT: "eighty" } }, /^FUMEHOOD_PORT: port must be a number/],
  [{ env: { FUMEHOOD_WARM: "maybe" } }, /^FUMEHOOD_WARM: warm must be on or off/],
  [{ env: { FUMEHOOD_CONCURENCY: "2" } }, /^FUMEHOOD_CONCURENCY .*nearest is FUMEHOOD_CONCURRENCY/],
  [{ env: { FUMEHOOD_PROFILES: "{" } }, /^FUMEHOOD_PROFILES: .*JSON/],
  [{ flags: { port: "70000" } }, /^--port: port is 70000; it must be at most 65535/],
  [{ flags: { state_dir: "" } }, /^--state-dir: state_dir is empty/],
  [{ flags: { log_level: "loud" } }, /^--log-level: .*one of: trace/],
  [{ config: "/no/such/file.yaml" }, /Cannot read the config file \/no\/such\/file.yaml/],
])("stops at bad source %#, and names it", (sources, message) => {
  expect(() => loadSettings(sources)).toThrow(SettingsError);
  expect(() => loadSettings(sources)).toThrow(message);
});

test.each([
  ["stateDir: /x", /settings.yaml, line 1: stateDir is not a known field. The nearest is state_dir/],
  ["profiles:\n  r:\n    exectuable: R", /profiles.r.exectuable .*nearest is executable/],
  ["port: 1\nport: 2", /line 2/],
  ["\n", /is empty/],
  ["port = 1", /must hold settings/],
])("stops at the file %j", (content, message) => {
  expect(() => loadSettings({ config: saved(content) })).toThrow(message);
});

test.each([
  "api_keys: [hunter2\nport: 1",
  "api_keys: ['hunter2 x']",
  "operator_key: *hunter2",
  "operator_key: !hunter2 x",
  "operator_key: 12345",
])("keeps the key in %j out of the error", (content) =>
  expect(() => loadSettings({ config: saved(content) })).toThrow(/^(?!.*(hunter2|12345))/s),
);
