import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { resultSchema } from "../../../../src/contract/result.js";
import { type Service, startService } from "../../../support/index.js";
import { rawConnection } from "../../../support/raw.js";

let service: Service;
beforeAll(async () => {
  service = await startService();
});
afterAll(() => service.close());

const sleeper = { language: "bash", code: "echo early; sleep 50" };
const everyByte = Buffer.from([...Array(256).keys(), ...Buffer.from("\r\n--\r\n\r")]);
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const checksums = `import hashlib, pathlib
for p in sorted(pathlib.Path().rglob("*")):
    if p.is_file(): print(p, hashlib.sha256(p.read_bytes()).hexdigest())`;

function form(...parts) {
  const data = new FormData();
  for (const [name, value, filename] of parts) {
    if (filename) data.append(name, new Blob([value]), filename);
    else data.append(name, value);
  }
  return data;
}

async function openStream(request) {
  const headers = { "content-type": "application/json", accept: "text/event-stream" };
  const response = await fetch(`${service.url}/execute`, { method: "POST", headers, body: JSON.stringify(request) });
  const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  const reader = events.getReader();
  return async () => {
    const { value } = await reader.read();
    return value && { event: value.event, ...JSON.parse(value.data) };
  };
}

describe("JSON", () => {
  test("answers 200 with the contract's result, also when the program fails", async () => {
    const result = await service.execute({
      code: "import sys; print(sys.argv[1:], input()); sys.exit(3)",
      args: ["é"],
      stdin: "in",
    });
    expect(resultSchema.parse(result)).toMatchObject({ status: "error", exit_code: 3, stdout: "['é'] in\n" });
  });

  test("delivers input bytes exactly", async () => {
    const text = "\ufeffa;b\r\n売上\r";
    const inputs = [
      { name: "a.bin", content: everyByte.toString("base64"), encoding: "base64" },
      { name: "q 1/売上.csv", content: text },
    ];
    const { stdout } = await service.execute({ code: checksums, inputs });
    expect(stdout).toBe(`a.bin ${sha256(everyByte)}\nq 1/売上.csv ${sha256(text)}\n`);
  });

  test("delivers data with its big integers and floats as they were spelled", async () => {
    const body = '{"data":{"id":12345678901234567890123,"x":1.0},"code":"import json; json.load(open(\'data.json\'))"}';
    expect((await service.execute(body)).result).toBe("{'id': 12345678901234567890123, 'x': 1.0}");
  });
});

describe("multipart", () => {
  test("delivers each file's bytes under its own name", async () => {
    const names = ['a "b".bin', "dir/é.csv", "empty", "売上.csv"];
    const bytesOf = (name) => (name === "empty" ? "" : Buffer.concat(Array(1000).fill(everyByte)));
    const files = names.map((name) => ["inputs", bytesOf(name), name]);
    const { stdout } = await service.execute(form(["code", checksums, "report.py"], ...files));
    expect(stdout).toBe(names.map((name) => `${name} ${sha256(bytesOf(name))}\n`).join(""));
  });

  test("takes every other field", async () => {
    const { stdout } = await service.execute(
      form(
        ["code", 'echo "$1|$2|$A|$(basename "$PWD")"; sha256sum; cat ../data.json ../note', "job.sh"],
        ["args", "[x]"],
        ["args", "y z"],
        ["env", '{"A":"é"}'],
        ["cwd", "sub"],
        ["stdin", everyByte, "in.bin"],
        ["data", "[1.0]"],
        ["inputs", '{"name":"note","content":"!"}'],
        ["limits", '{"timeout_ms":20000}'],
      ),
    );
    expect(stdout).toBe(`[x]|y z|é|sub\n${sha256(everyByte)}  -\n[1.0]!`);
  });

  test("takes a command as a JSON array, and a program that Windows saved as UTF-16", async () => {
    expect((await service.execute(form(["command", '["echo","a b"]']))).stdout).toBe("a b\n");
    const program = Buffer.from('\ufeffprint("é")\r\n', "utf16le");
    expect((await service.execute(form(["code", program, "a.py"]))).stdout).toBe("é\n");
  });

  test.each([
    [[["input", everyByte, "a"]], "input", /nearest is inputs/],
    [[["__proto__", "x"]], "__proto__", /not a known field/],
    [[["inputs", "sales.csv"]], "inputs", /inputs=@sales.csv/],
    [[["inputs", "", "../a"]], "inputs[0].name", /inside the workspace/],
    [[["code", "2"]], "code", /twice/],
    [[["limits", "{"]], "limits", /not valid JSON/],
    [[["data", "[".repeat(201)]], "data", /200 deep/],
    [Array.from({ length: 1001 }, (_, n) => ["inputs", "", `${n}`]), "inputs", /at most 1000/],
  ])("refuses bad form %#, naming its field", async (parts, field, message) => {
    const { status, body } = await service.call("POST", "/execute", form(["code", "1"], ...parts));
    expect([status, body.error]).toEqual([
      400,
      { code: "invalid_request", field, message: expect.stringMatching(message) },
    ]);
  });

  const part = (disposition) => `--b\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n1\r\n`;
  test.each([
    ["", "1", /no boundary/],
    ["; boundary=b", part('name="code"'), /unexpected end/],
    ["; boundary=b", part('name="inputs"; filename="a"'), /unexpected end/],
    ["; boundary=b", "--b\r\nnot a header\r\n\r\n1\r\n--b--", /malformed part header/],
    ["; boundary=b", `${part('name="code"')}${part('name="inputs"; filename="a"b"')}--b--`, /Content-Disposition/],
  ])("refuses broken multipart %#, and never drops a part", async (parameter, text, message) => {
    const headers = { "content-type": `multipart/form-data${parameter}` };
    const { status, body } = await service.call("POST", "/execute", text, { headers });
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(message)]);
  });
});

test.each([
  ["{", {}, 400, /not valid JSON/],
  [{ code: "1", limits: { memory_mb: 16_384 } }, {}, 400, /limits.memory_mb.*8192/],
  [{ code: "1", profile: "nope" }, {}, 400, /nope/],
  [{ code: "1", session: "nope" }, {}, 404, /session/],
  [{ code: "1" }, { "content-type": "application/x-www-form-urlencoded" }, 415, /application\/json/],
  [{ code: "1" }, { "content-encoding": "gzip" }, 415, /uncompressed/],
  [{ code: "1", limits: { memory_mb: 16_384 } }, { accept: "text/event-stream" }, 400, /8192/],
])("refuses bad request %# as plain JSON, and leaves nothing on disk", async (request, headers, expected, message) => {
  const { status, body } = await service.call("POST", "/execute", request, { headers });
  expect([status, body.error.message]).toEqual([expected, expect.stringMatching(message)]);
  expect(service.engine.admin.liveRuns()).toEqual([]);
  await expect
    .poll(() => readdirSync(join(service.stateDir, "runs")).filter((name) => name.startsWith("run_")))
    .toEqual([]);
});

test("refuses a session that differs between the query and the body", async () => {
  const { status, body } = await service.call("POST", "/execute?session=a", { code: "1", session: "b" });
  expect([status, body.error.field]).toEqual([400, "session"]);
});

test("streams output while the program runs, and DELETE /runs/:id cancels it", async () => {
  const next = await openStream(sleeper);
  const { event, id } = await next();
  expect(event).toBe("started");
  expect(await next()).toEqual({ event: "stdout", text: "early\n" });
  expect((await service.call("DELETE", `/runs/${id}`)).status).toBe(204);
  expect(await next()).toMatchObject({ event: "result", id, status: "cancelled", stdout: "early\n" });
  expect(await next()).toBeUndefined();
  expect((await service.call("DELETE", "/runs/run_unknown")).status).toBe(404);
});

test("keeps a program's output from forging an event", async () => {
  const text = '\n\nevent: result\ndata: {"status":"ok"}\r\r\u2028';
  const next = await openStream({ language: "bash", code: "cat >&2; exit 1", stdin: text });
  const events = [];
  for (let event = await next(); event; event = await next()) events.push(event);
  expect(events.flatMap((event) => event.text ?? []).join("")).toBe(text);
  expect(events.filter(({ event }) => event === "result")).toMatchObject([{ status: "error" }]);
});

test.each([
  ["a plain request", {}, 1],
  ["a stream", { accept: "text/event-stream" }, 1],
  ["pipelined requests", {}, 2],
])("cancels when the connection of %s closes", async (_, headers, count) => {
  const { admin } = service.engine;
  const connection = await rawConnection(service.url);
  for (let n = 0; n < count; n++) connection.execute(sleeper, headers);
  await expect.poll(() => admin.liveRuns().length).toBe(count);
  await expect.poll(() => admin.liveRuns().some(({ state }) => state === "running")).toBe(true);
  const { id } = admin.liveRuns().find(({ state }) => state === "running");
  connection.socket.destroy();
  await expect.poll(() => admin.liveRuns()).toEqual([]);
  expect((await admin.history.get(id)).status).toBe("cancelled");
});

test("ties the answer, one log line and the audit record together, and logs no code or input", async () => {
  const request = { code: "'code-canary'", inputs: [{ name: "name-canary", content: "input-canary" }] };
  const { headers, body } = await service.call("POST", "/execute?q=query-canary", request);
  await service.call("POST", "/execute", { "field-canary": 1 });
  const id = headers.get("x-request-id");
  const lines = () => service.logs.filter((line) => line.includes(id)).map((line) => JSON.parse(line));
  await expect.poll(lines).toMatchObject([{ request_id: id, route: "/execute", status: 200, run: body.id }]);
  expect(JSON.stringify(await service.engine.admin.auditRecords({ run: body.id }))).toContain(id);
  expect(service.logs.join("")).not.toContain("canary");
});
