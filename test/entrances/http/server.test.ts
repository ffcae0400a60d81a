import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../../src/entrances/http/server.js";
import { type Service, startService } from "../../support/index.js";
import { rawConnection } from "../../support/raw.js";

const bash = (code, more = {}) => ({ language: "bash", code, ...more });
const withInput = (bytes) => bash("wc -c < a", { inputs: [{ name: "a", content: "x".repeat(bytes) }] });

describe("bodies and load", () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService({ body_budget_mb: 1, concurrency: 1, queue: 0 });
  });
  afterAll(() => service.close());

  test("refuses a body that is too large by its headers, and does not invite it", async () => {
    const { head, seen } = await rawConnection(service.url);
    head("POST /execute", { "content-length": 2 ** 27 + 1, expect: "100-continue" });
    await expect.poll(() => seen.text).toMatch(/^HTTP\/1.1 413 .*too_large/s);
  });

  test("invites a body that fits", async () => {
    const { head, seen } = await rawConnection(service.url);
    head("POST /execute", { "content-length": 20, expect: "100-continue" });
    await expect.poll(() => seen.text).toMatch(/^HTTP\/1.1 100 /);
  });

  test("refuses a chunked body at the chunk that passes the bound", async () => {
    const { head, seen, socket } = await rawConnection(service.url);
    head("POST /execute", { "transfer-encoding": "chunked" });
    socket.write(`100000\r\n${" ".repeat(2 ** 20)}\r\n`);
    await expect.poll(() => seen.text).toMatch(/^HTTP\/1.1 413 /);
  });

  test("refuses deep nesting before the body has ended", async () => {
    const { head, seen, socket } = await rawConnection(service.url);
    head("POST /execute", { "content-length": 500_000 });
    socket.write(`{"data":${"[".repeat(300)}`);
    await expect.poll(() => seen.text).toMatch(/^HTTP\/1.1 400 .*200 deep/s);
  });

  test("lets a client that sends all before it reads see its refusal", async () => {
    expect((await service.call("POST", "/execute", withInput(20e6))).status).toBe(413);
  });

  test("bounds the bodies held at once, still serves small ones, and frees what a client left", async () => {
    const { head, socket } = await rawConnection(service.url);
    head("POST /execute", { "content-length": 950_000 });
    socket.write(" ".repeat(900_000));
    // Asked by its headers alone, so that asking takes none of the budget.
    const invitation = async () => {
      const asker = await rawConnection(service.url);
      asker.head("POST /execute", { "content-length": 200_000, expect: "100-continue" });
      await expect.poll(() => asker.seen.text).toContain("\r\n\r\n");
      return asker.seen.text;
    };
    await expect.poll(invitation).toMatch(/^HTTP\/1.1 429 .*Retry-After: 1/s);
    expect((await service.execute(withInput(10))).stdout.trim()).toBe("10");
    socket.destroy();
    await expect.poll(invitation).toMatch(/^HTTP\/1.1 100 /);
    for (let n = 0; n < 2; n++) expect((await service.execute(withInput(900_000))).stdout.trim()).toBe("900000");
  });

  test("answers 429 with Retry-After while every slot is taken", async () => {
    (await rawConnection(service.url)).execute(bash("sleep 50"));
    await expect.poll(() => service.engine.state().running).toBe(1);
    const { status, headers, body } = await service.call("POST", "/execute", bash("true"));
    expect([status, body.error.code]).toEqual([429, "busy"]);
    expect(Number(headers.get("retry-after"))).toBeGreaterThan(0);
    expect((await service.call("GET", "/healthz")).status).toBe(200);
  });

  test("says which setting to change when its port is taken", async () => {
    const settings = { ...service.settings, port: Number(new URL(service.url).port) };
    await expect(startServer({ ...service.engine, settings })).rejects.toThrow(/another program has that port.*--port/);
  });
});

describe("slow clients", () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService({ client_timeout_ms: 600, upload_timeout_ms: 1200 });
  });
  afterAll(() => service.close());

  function trickle(socket, text) {
    const timer = setInterval(() => socket.write(text), 50);
    onTestFinished(() => clearInterval(timer));
  }

  test("drops one that says nothing, or trickles its headers or its body", async () => {
    const [silent, headers, body] = await Promise.all([1, 2, 3].map(() => rawConnection(service.url)));
    headers.socket.write("GET /healthz HTTP/1.1\r\n");
    trickle(headers.socket, "a: b\r\n");
    body.head("POST /execute", { "content-length": 100_000 });
    trickle(body.socket, " ");
    await expect.poll(() => [silent, headers, body].map(({ seen }) => seen.closed)).toEqual([true, true, true]);
  });

  test("tells one whose body stalled why it is dropped", async () => {
    const { head, seen, socket } = await rawConnection(service.url);
    head("POST /execute", { "content-length": 100 });
    socket.write("{");
    await expect.poll(() => seen).toEqual({ closed: true, text: expect.stringContaining("stalled after 1 bytes") });
  });

  test("waits for a program that is silent for longer than any client may be", async () => {
    expect((await service.execute(bash("sleep 2.3; echo done"))).stdout).toBe("done\n");
  });

  test.each([{}, { accept: "text/event-stream" }])(
    "drops one that stops reading, given the headers %j",
    async (more) => {
      const { execute, socket } = await rawConnection(service.url);
      const id = `stalled-${Object.keys(more).length}`;
      socket.pause();
      execute(bash("yes | head -c 16000000", { limits: { output_bytes: 2 ** 24 } }), { ...more, "x-request-id": id });
      await expect.poll(() => service.logs.find((line) => line.includes(id))).toContain('"status":499');
    },
  );
});
