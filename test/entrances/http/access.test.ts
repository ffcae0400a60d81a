import { afterAll, beforeAll, expect, test } from "vitest";
import { allRoutes } from "../../../src/entrances/http/routes/index.js";
import { checkBinding } from "../../../src/entrances/http/server.js";
import { loadSettings } from "../../../src/host/settings/load.js";
import { type Service, startService } from "../../support/index.js";
import { rawConnection } from "../../support/raw.js";

const key = "the-first-api-key";
let open: Service;
let keyed: Service;
beforeAll(async () => {
  [open, keyed] = await Promise.all([startService(), startService({ api_keys: [key, "the-second-api-key"] })]);
});
afterAll(() => Promise.all([open.close(), keyed.close()]));

async function statusWith(service, headers) {
  const { head, seen } = await rawConnection(service.url);
  head("GET /profiles", headers);
  await expect.poll(() => seen.text).toContain("\r\n\r\n");
  return Number(seen.text.split(" ")[1]);
}

const routesFor = (access) => allRoutes(keyed.engine).filter((route) => route.access === access);
const callRoute = (service, { method, path }, key) =>
  service.call(method, path.replace(/:\w+(\{.*\})?/g, "x"), undefined, { key });

test.each(["0.0.0.0", "::", "192.0.2.1", "127.0.0.1.example.com"])("will not bind %s with no keys", (host) => {
  expect(() => checkBinding(loadSettings({ flags: { host } }))).toThrow(/FUMEHOOD_API_KEYS/);
  expect(() => checkBinding(loadSettings({ flags: { host, api_keys: key } }))).not.toThrow();
});

test.each([
  ["localhost:8700", 200],
  ["LOCALHOST", 200],
  ["[::1]:8700", 200],
  ["example.com", 403],
  ["127.0.0.1.example.com", 403],
  ["localhost.example.com:8700", 403],
])("with no keys, answers the Host %s with %i", async (host, status) => {
  expect(await statusWith(open, { host })).toBe(status);
});

test("with keys, takes any Host", async () => {
  expect(await statusWith(keyed, { host: "sandbox.example.com", authorization: `bearer ${key}` })).toBe(200);
});

test.each(["https://example.com", "null", "http://127.0.0.1:1"])("always refuses the Origin %s", async (origin) => {
  expect(await statusWith(open, { origin })).toBe(403);
  expect(await statusWith(keyed, { origin, authorization: `Bearer ${key}` })).toBe(403);
});

test("takes its own Origin", async () => expect(await statusWith(open, { origin: open.url })).toBe(200));

test("refuses a missing or wrong key on every route that takes one", async () => {
  expect(routesFor("key").length).toBeGreaterThan(10);
  for (const route of routesFor("key")) {
    for (const wrong of [null, "wrong", `${key}x`]) {
      expect([route.path, (await callRoute(keyed, route, wrong)).status]).toEqual([route.path, 401]);
    }
  }
  expect((await keyed.call("GET", "/profiles", undefined, { key: null })).headers.get("www-authenticate")).toMatch(
    /^Bearer/,
  );
});

test("takes each API key, a session's token and the operator key, and logs none", async () => {
  const { token } = (await keyed.call("POST", "/sessions", {})).body;
  for (const good of [key, "the-second-api-key", token, keyed.operatorKey]) {
    expect((await keyed.call("GET", "/profiles", undefined, { key: good })).status).toBe(200);
    expect(keyed.logs.join("")).not.toContain(good);
  }
});

test("keeps every /admin route for the operator key, also with no API keys", async () => {
  const admin = allRoutes(keyed.engine).filter(({ path }) => path.startsWith("/admin"));
  expect(admin.length).toBeGreaterThan(4);
  for (const route of admin) {
    const answers = [callRoute(open, route, null), callRoute(open, route, "wrong"), callRoute(keyed, route, key)];
    expect([route.path, ...(await Promise.all(answers)).map(({ status }) => status)]).toEqual([
      route.path,
      401,
      401,
      403,
    ]);
  }
});

test("lets probes in with no key", async () => {
  for (const path of ["/healthz", "/readyz", "/openapi.json"]) {
    expect((await keyed.call("GET", path, undefined, { key: null })).status).toBe(200);
  }
});

test("records a bad key in the audit log, once", async () => {
  const { headers } = await keyed.call("POST", "/execute", { code: "1" }, { key: "wrong" });
  const records = (await keyed.engine.admin.auditRecords({})).map((record) => JSON.stringify(record));
  expect(records.filter((record) => record.includes(headers.get("x-request-id")))).toEqual([
    expect.stringContaining("unauthorized"),
  ]);
});
