import { afterAll, expect, test, vi } from "vitest";
import { createFetcher } from "../../../src/policy/url/fetch.js";
import { parseHosts } from "../../../src/policy/url/guard.js";
import { startSite } from "./site.js";

const unlisted = await startSite((_, response) => response.end("private"));
const site = await startSite(({ url }, response) => {
  const location = { "/moved": "/data", "/away": unlisted.url, "/loop": "/loop" }[url];
  if (location) response.writeHead(302, { location }).end();
  else if (url === "/data") response.writeHead(200, { "content-type": "Text/CSV; charset=x" }).end("0123456789");
  else if (url === "/stall") response.write("a");
  else if (url === "/torn") response.writeHead(200, { "content-length": 9 }).write("a", () => response.destroy());
  else if (url === "/upgrade") response.writeHead(101, { connection: "upgrade", upgrade: "x" }).end();
  else response.writeHead(404).end();
});
afterAll(site.close);
afterAll(unlisted.close);

const fetcher = (options = {}) =>
  createFetcher({
    hosts: parseHosts([site.host, "a.test"]),
    maxBytes: 100,
    timeoutMs: 20_000,
    signal: new AbortController().signal,
    resolve: async () => ["127.0.0.1"],
    ...options,
  });

test("follows a redirect to a listed host", async () => {
  expect(await fetcher()(`${site.url}/moved`)).toEqual({ bytes: Buffer.from("0123456789"), mediaType: "text/csv" });
});

test("never reaches an unlisted redirect target, and does not repeat its name", async () => {
  const refusal = await fetcher()(`${site.url}/away`).catch((error) => error);
  expect(refusal.code).toBe("denied");
  expect(refusal.message).not.toContain(unlisted.host);
  expect(unlisted.seen).toEqual([]);
});

test("connects to the address that it checked, with no second look-up", async () => {
  const resolve = vi.fn(async () => ["127.0.0.1"]);
  await fetcher({ resolve })(`http://a.test:${site.port}/data`);
  expect(resolve).toHaveBeenCalledOnce();
  expect(site.seen).toContain(`a.test:${site.port}/data`);
});

test("bounds the bytes of all a call's URLs together", async () => {
  const fetchUrl = fetcher({ maxBytes: 15 });
  await fetchUrl(`${site.url}/data`);
  await expect(fetchUrl(`${site.url}/data`)).rejects.toMatchObject({ code: "too_large" });
});

test("bounds the time of a stalled answer, and of a stalled look-up", async () => {
  await expect(fetcher({ timeoutMs: 50 })(`${site.url}/stall`)).rejects.toThrow("url_timeout_ms");
  const resolve = () => new Promise(() => {});
  await expect(fetcher({ timeoutMs: 50, resolve })(`http://a.test:${site.port}/`)).rejects.toThrow("url_timeout_ms");
});

test.each([
  ["/missing", "answered 404"],
  ["/loop", "more than 5 times"],
  ["/torn", "ECONNRESET"],
  ["/upgrade", "could not be fetched"],
])("says why %s failed", async (path, cause) => {
  await expect(fetcher()(site.url + path)).rejects.toThrow(cause);
});
