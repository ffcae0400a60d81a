import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { createRedactor, redactJson, secretsOf } from "../../src/audit/redact.js";
import { looksSecret, secretVariables } from "../../src/contract/secrets.js";
import { findExposures } from "../../src/policy/exposure.js";
import { tempDir } from "../support/temp.js";

test("tells secret-looking variables from ordinary ones", () => {
  const secret = "OPENAI_API_KEY FUMEHOOD_API_KEYS GH_TOKEN PGPASSWORD MYSQL_PWD clientSecret npm_config__authToken";
  const plain = "PATH PWD OLDPWD KEYBOARD MONKEY GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM MAX_OUTPUT_TOKENS";
  expect(secret.split(" ").filter((name) => !looksSecret(name))).toEqual([]);
  expect(plain.split(" ").filter((name) => looksSecret(name))).toEqual([]);
  const env = { DB: "postgres://app:pw@db/app", SITE: "http://a:80/@b", EMPTY_TOKEN: "" };
  expect(secretVariables(env).map(({ name }) => name)).toEqual(["DB"]);
});

test("redacts keys and secret values, however they are escaped", () => {
  const settings = { api_keys: ["first-key", "first-key-longer"], keys: { ci: { key: "a+b(c)d" } } };
  const env = { A_TOKEN: 'two\n"lines"', DB: "db://app:hunter22@db", B_TOKEN: "1" };
  const redact = createRedactor(secretsOf(settings, env));
  const text = `first-key-longer a+b(c)d a%2Bb(c)d two\\n\\"lines\\" hunter22 fho_${"a".repeat(48)} 1`;
  expect(redact(text)).toBe(`${"[redacted] ".repeat(6)}1`);
});

test("keeps a redacted log line valid JSON", () => {
  const line = JSON.stringify({ size: 123456, text: 'a "123456"' });
  expect(JSON.parse(redactJson(line, createRedactor(["123456"])))).toEqual({ size: 123456, text: 'a "[redacted]"' });
});

function host() {
  const top = tempDir();
  const at = (path) => `${top}/${path}`;
  for (const folder of ["home/.ssh", "home/data", "dotfiles", "vault/aws"]) mkdirSync(at(folder), { recursive: true });
  symlinkSync(at("home/.ssh"), at("shortcut"));
  symlinkSync(at("vault/aws"), at("home/.aws"));
  symlinkSync(at("dotfiles"), at("home/.ssh/keys"));
  const find = (settings, profile = {}) => {
    const profiles = [{ name: "r", readOnly: [], env: {}, passedEnv: [], ...profile }];
    return findExposures({ state_dir: at("var/state"), keys: {}, ...settings }, profiles, at("home")).join();
  };
  return { at, find };
}

test.each([
  ...[".ssh", ".aws", ".config/gcloud", ".docker", ".netrc", ".kube", ".gnupg"].map((name) => [`home/${name}`, name]),
  ["home", ".ssh"],
  ["home/.config", "gcloud"],
  ["home/.ssh/id", ".ssh"],
  ["shortcut", ".ssh"],
  ["vault", ".aws"],
  ["dotfiles", ".ssh/keys"],
  ["var", "state directory"],
  ["var/state/audit", "state directory"],
])("finds that %s would expose %s", (path, secret) => {
  const { at, find } = host();
  const saying = (setting) => new RegExp(`^${setting}: .* would expose .*${secret}`);
  expect(find({ input_roots: [at(path)] })).toMatch(saying("input_roots"));
  expect(find({ keys: { ci: { input_roots: [at(path)] } } })).toMatch(saying("keys.ci.input_roots"));
  expect(find({}, { readOnly: [at(path)] })).toMatch(saying("profiles.r.read_only"));
});

test("accepts their neighbours, and ordinary variables", () => {
  const { at, find } = host();
  const input_roots = ["home/data", "home/.ssh-notes", "var/state2"].map(at);
  expect(find({ input_roots }, { env: { TZ: "UTC" }, passedEnv: ["TZ"] })).toBe("");
});

test("finds a secret-looking variable in a profile, and does not print its value", () => {
  const found = host().find({}, { env: { A_TOKEN: "hunter22", B_KEY: "hunter22" }, passedEnv: ["A_TOKEN"] });
  expect(found).toMatch(/profiles.r.pass_env: A_TOKEN .*profiles.r.env: B_KEY/);
  expect(found).not.toContain("hunter22");
});
