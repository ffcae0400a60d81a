import { afterAll, expect, test } from "vitest";
import { startService } from "../../support/index.js";
import { listen } from "../tools/support.js";

const service = await startService({
  api_keys: ["dify-sandbox"],
  keys: { none: { key: "none", allowed_languages: [] } },
  profiles: { python: { ceilings: { output_bytes: 1_000_000 } } },
});
afterAll(() => service.close());

const send = (body: object, key = "dify-sandbox") =>
  service.call(
    "POST",
    "/v1/sandbox/run",
    { language: "python3", preload: "", enable_network: true, ...body },
    { key: null, headers: { "X-Api-Key": key } },
  );

// Dify appends a call of main to a node's code, with the inputs in base64, and finds the value between two markers.
const inputs = Buffer.from(JSON.stringify({ name: "数据" })).toString("base64");
const pythonCall = `\nimport base64, json\nvalue = main(**json.loads(base64.b64decode("${inputs}")))\nprint(f"<<RESULT>>{json.dumps(value, indent=4)}<<RESULT>>")\n`;
const nodeCall = `\nvar value = main(JSON.parse(Buffer.from("${inputs}", "base64").toString()))\nconsole.log("<<RESULT>>" + JSON.stringify(value) + "<<RESULT>>")\n`;

test.each([
  [
    "python3",
    "",
    `import warnings\ndef main(name):\n    warnings.warn("careful")\n    return {"text": "hi " + name}${pythonCall}`,
  ],
  ["nodejs", "", `function main({ name }) { console.warn("careful"); return { text: "hi " + name } }${nodeCall}`],
  [
    "nodejs",
    "var hi = 'hi '",
    `(console.warn("careful"))\nconst main = ({ name }) => ({ text: hi + name })${nodeCall}`,
  ],
  [
    "python3",
    "import jinja2, sys\nif __name__ == '__main__':\n    print('careful', file=sys.stderr)",
    `def main(**values):\n    return {"text": jinja2.Template("hi {{ name }}").render(**values)}${pythonCall}`,
  ],
])("a %s node with the preload %j gives its value, and a warning is no error", async (language, preload, code) => {
  const { status, body } = await send({ language, preload, code });
  const data = { error: "", exit_code: 0, stderr: expect.stringContaining("careful") };
  expect({ status, ...body }).toMatchObject({ status: 200, code: 0, message: "success", data });
  expect(JSON.parse(body.data.stdout.split("<<RESULT>>")[1])).toEqual({ text: "hi 数据" });
});

test.each([
  ["print('so far')\n1 / 0", 1, /ZeroDivisionError/],
  ["import sys\nprint('so far')\nsys.exit(3)", 3, /3/],
  ["import os\nprint('so far', flush=True)\nos.kill(os.getpid(), 9)", -9, /SIGKILL/],
])("the failure of %j is a success with text in error", async (code, exit_code, error) => {
  expect((await send({ code })).body).toMatchObject({
    code: 0,
    message: "success",
    data: { stdout: "so far\n", exit_code, error: expect.stringMatching(error) },
  });
});

test("stdout is whole up to the ceiling, and an error beyond it", async () => {
  expect((await send({ code: "print('x' * 999_999)" })).body.data).toMatchObject({ error: "", exit_code: 0 });
  expect((await send({ code: "print('x' * 1_000_000)" })).body.data.error).toMatch(/truncated/);
  expect((await send({ code: "import sys\nsys.stderr.write('x' * 2_000_000)" })).body.data.error).toBe("");
});

test("enable_network turns no network on", async () => {
  let reached = false;
  const site = await listen((_, response) => {
    reached = true;
    response.end();
  });
  const { body } = await send({ code: `import urllib.request as r\nr.urlopen("${site.url}")` });
  site.close();
  expect([reached, body.data.error]).toEqual([false, expect.stringContaining("URLError")]);
});

test("refusals come in Dify's envelope, and a denial with the status whose message Dify shows", async () => {
  expect(await send({ code: "1" }, "wrong")).toMatchObject({ status: 401, body: { code: -401 } });
  expect(await send({ code: "ls", language: "bash" })).toMatchObject({
    status: 400,
    body: { code: -400, message: expect.stringContaining("unsupported language") },
  });
  expect(await send({ code: "1" }, "none")).toMatchObject({
    status: 200,
    body: { code: -403, message: expect.stringContaining("no languages") },
  });
});

test("a service with no keys takes the key that Dify always sends", async () => {
  const keyless = await startService({ warm: false });
  const options = { headers: { "X-Api-Key": "dify-sandbox" } };
  const answer = keyless.call("POST", "/v1/sandbox/run", { language: "python3", code: "print(1)" }, options);
  expect((await answer.finally(keyless.close)).body.data.stdout).toBe("1\n");
});

test("the health check needs no key", async () => {
  expect(await service.call("GET", "/health", undefined, { key: null })).toMatchObject({ status: 200, body: "ok" });
});
