import { createHash } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { parseRequest } from "../../../src/contract/request.js";
import { startService } from "../../support/index.js";
import { rawConnection } from "../../support/raw.js";

const service = await startService({ api_keys: ["ada", "bob"], body_budget_mb: 8, answer_disk_mb: 32 });
afterAll(() => service.close());

const large = {
  code: String.raw`import random, sys
random.seed(1)
open("bytes.bin", "wb").write(random.randbytes(1_500_001))
open("text.csv", "w").write('a"気🙂\u2028\n' * 200_001)
open("cut.txt", "wb").write(("é" * 500_000).encode()[:-1])
open("empty", "w").close()
sys.stdout.buffer.write(random.randbytes(300_000) + ("x🙂" * 100_000).encode())`,
  limits: { output_bytes: 2 ** 20 },
};
const lasting = ({ stdout, artifacts, truncated, status }) => ({ stdout, artifacts, truncated, status });
const digest = (value) => createHash("sha256").update(JSON.stringify(value)).digest("hex");

test("an answer that is sent in pieces is the one that would be made whole, as JSON and as an event", async () => {
  const whole = await service.engine.execute(parseRequest(large), { caller: { id: "test", operator: true } });
  expect(whole.artifacts.map(({ encoding }) => encoding)).toEqual(["base64", "base64", "utf8", "utf8"]);
  const { headers, body } = await service.call("POST", "/execute", large);
  expect(headers.get("transfer-encoding")).toBe("chunked");
  expect(digest(lasting(body))).toBe(digest(lasting(whole)));
  for (const { content, encoding, sha256 } of body.artifacts)
    expect(createHash("sha256").update(content, encoding).digest("hex")).toBe(sha256);

  const events = (await service.call("POST", "/execute", large, { headers: { accept: "text/event-stream" } })).body;
  expect(digest(lasting(JSON.parse(/event: result\ndata: (.*)\n\n$/.exec(events)[1])))).toBe(digest(lasting(whole)));
});

test("a key's unread answers get it a 429 until it hangs up, and another key is served", async () => {
  const sent = request(`${service.url}/execute`, {
    method: "POST",
    headers: { authorization: "Bearer ada", "content-type": "application/json" },
  });
  onTestFinished(() => void sent.destroy());
  sent.end(JSON.stringify({ code: 'open("a", "w").write("x" * 40_000_000)', limits: { artifact_bytes: 2 ** 26 } }));
  await once(sent, "response");
  const statusOf = async (key) => (await service.call("POST", "/execute", { code: "1" }, { key })).status;
  expect([await statusOf("ada"), await statusOf("bob")]).toEqual([429, 200]);
  sent.destroy();
  await expect.poll(() => statusOf("ada")).toBe(200);
});

test("a key's uploads that fill the budget do not shut out another key's", async () => {
  const { head, socket } = await rawConnection(service.url);
  head("POST /execute", { authorization: "Bearer ada", "content-length": 7_500_001 });
  socket.write(" ".repeat(7_500_000));
  const upload = { code: "1", inputs: [{ name: "a", content: "x".repeat(2_000_000) }] };
  const invitation = async () => {
    const asker = await rawConnection(service.url);
    asker.head("POST /execute", { authorization: "Bearer ada", "content-length": 2_000_000, expect: "100-continue" });
    await expect.poll(() => asker.seen.text).toContain("\r\n\r\n");
    return asker.seen.text;
  };
  await expect.poll(invitation).toMatch(/^HTTP\/1.1 429 /);
  expect((await service.execute(upload, { key: "bob" })).status).toBe("ok");
});
