import piston from "piston-client";
import { afterAll, describe, expect, test } from "vitest";
import { keyOf, keysFor } from "../../support/callers.js";
import { startService } from "../../support/index.js";
import { expectPytest } from "../../support/pytest.js";
import { hasPythonClients } from "../tools/support.js";

const [keyed, open] = await Promise.all([
  startService({ keys: keysFor({ a: {}, b: { allowed_languages: [] } }) }),
  startService(),
]);
afterAll(() => Promise.all([keyed.close(), open.close()]));
const hasC = open.engine.profiles.has("c");

describe("Judge0", () => {
  const call = (method: string, path: string, body?: object, name = "a") =>
    keyed.call(method, `/judge0${path}`, body, { key: null, headers: { "X-Auth-Token": keyOf(name) } });
  const waitFor = (body: object, name = "a") =>
    call("POST", "/submissions?wait=true", { language_id: 71, source_code: "1", ...body }, name);

  test.skipIf(!hasPythonClients)("serves its SDK", () =>
    expectPytest(new URL("fixtures/judge0_client.py", import.meta.url), { URL: keyed.url, KEY: keyOf("a") }),
  );

  test("answers with the default fields, and only to the key that asked", async () => {
    const { status, body } = await waitFor({ source_code: "print(input())", stdin: "x", cpu_time_limit: "2" });
    expect([status, body]).toEqual([
      201,
      {
        ...{
          stdout: "x\n",
          stderr: null,
          compile_output: null,
          message: null,
          status: { id: 3, description: "Accepted" },
        },
        ...{ token: expect.any(String), time: expect.stringMatching(/^\d\.\d{3}$/), memory: expect.any(Number) },
      },
    ]);
    const path = `/submissions/${body.token}`;
    expect((await call("GET", `${path}?fields=stdout,status_id&base64_encoded=true`)).body).toEqual({
      stdout: "eAo=\n",
      status_id: 3,
    });
    expect((await call("GET", path, undefined, "b")).status).toBe(404);
    expect([(await call("DELETE", path)).status, (await call("GET", path)).status]).toEqual([200, 404]);
    expect((await keyed.call("GET", "/judge0/languages", undefined, { key: null })).status).toBe(401);
  });

  test("the gate's refusal is the submission's message", async () => {
    expect((await waitFor({}, "b")).body).toMatchObject({
      status: { id: 13 },
      message: expect.stringContaining("allows no languages"),
    });
  });

  test.skipIf(!hasC)("tells a compiler's error from a crash", async () => {
    expect((await waitFor({ language_id: 50, source_code: "x" })).body).toMatchObject({
      status: { id: 6 },
      compile_output: expect.stringContaining("error"),
    });
    expect(
      (await waitFor({ language_id: 50, source_code: "int main() { return *(volatile int *)0; }" })).body.status
        .description,
    ).toBe("Runtime Error (SIGSEGV)");
  });

  test.each([
    ["callback_url", `${keyed.url}/healthz`, "not supported"],
    ["enable_network", true, "not supported"],
    ["compiler_options", "-O3", "not supported"],
    ["language_id", 72, "doesn't exist"],
    ["memory_limit", 10 ** 9, "less than or equal to"],
    ["additional_files", "eA==", "cannot be unzipped"],
    ["command_line_arguments", "'a", "not closed"],
  ])("refuses %s by name", async (field, value, cause) => {
    expect(await waitFor({ [field]: value })).toMatchObject({
      status: 422,
      body: { [field]: [expect.stringContaining(cause)] },
    });
  });
});

describe("Piston", () => {
  const execute = (body: object, headers = { Authorization: keyOf("a") }) =>
    keyed.call(
      "POST",
      "/api/v2/execute",
      { language: "py", version: "*", files: [{ content: "1" }], ...body },
      { key: null, headers },
    );

  test("serves piston-client", async () => {
    const client = piston({ server: open.url });
    expect(await client.runtimes()).toContainEqual({
      language: "javascript",
      version: process.versions.node,
      aliases: expect.arrayContaining(["js"]),
    });
    const { run } = await client.execute(
      "python",
      "import sys, time; print(input(), sys.argv[1:], flush=True); time.sleep(.1); sys.exit('no')",
      { stdin: "x" },
    );
    expect(run).toMatchObject({
      stdout: "x ['1', '2', '3']\n",
      stderr: "no\n",
      output: "x ['1', '2', '3']\nno\n",
      code: 1,
      signal: null,
      status: "RE",
    });
  });

  test("takes further files, limits and an older version's number", async () => {
    const files = [
      { content: "import two; print(two.n, flush=True)\nwhile 1: pass" },
      { name: "two.py", content: "6e3d32", encoding: "hex" },
    ];
    expect((await execute({ files, version: "3.10.0", run_timeout: 1000 })).body.run).toMatchObject({
      stdout: "2\n",
      code: null,
      signal: "SIGKILL",
      status: "TO",
    });
  });

  test.skipIf(!hasC)("a failed compile is the run too", async () => {
    const { compile, run } = (await execute({ language: "gcc" })).body;
    expect([compile.code, run]).toEqual([1, compile]);
  });

  test("refuses in its own shape", async () => {
    for (const version of ["2.7.18", "99", "what"])
      expect(await execute({ version })).toMatchObject({
        status: 400,
        body: { message: expect.stringContaining(`py-${version} runtime is unknown`) },
      });
    expect((await execute({}, { Authorization: "wrong" })).status).toBe(401);
    expect((await open.call("GET", "/api/v2/packages")).body.message).toContain("not supported");
  });
});
