import { afterAll, beforeAll, expect, it } from "vitest";
import { type Service, startService } from "../../../support/index.js";

let service: Service;
beforeAll(async () => {
  service = await startService({ api_keys: ["caller-key"] });
});
afterAll(() => service.close());

const get = (path: string, key: string | null) => service.call("GET", path, undefined, { key });

it("answers / with 401 but for the operator, and with the same static page for all", async () => {
  const answers = await Promise.all([null, "wrong", "caller-key", service.operatorKey].map((key) => get("/", key)));
  expect(answers.map(({ status }) => status)).toEqual([401, 401, 401, 200]);
  expect(answers[0]?.headers.get("www-authenticate")).toMatch(/^Bearer/);
  expect(answers[0]?.body).toContain("Operator key");
  expect(new Set(answers.map(({ body }) => body)).size).toBe(1);
});

it("audits a wrong key at /, and not a visit with none", async () => {
  await service.call("GET", "/", undefined, { key: null, headers: { "x-request-id": "plain-visit" } });
  await service.call("GET", "/", undefined, { key: "wrong", headers: { "x-request-id": "wrong-guess" } });
  const audit = JSON.stringify(await service.engine.admin.auditRecords({}));
  expect(audit).toContain("wrong-guess");
  expect(audit).not.toContain("plain-visit");
});

it("allows the page no inline script, no outside source and no frame around it", async () => {
  const policy = (await get("/", null)).headers.get("content-security-policy");
  expect(policy?.split("; ")).toEqual(
    expect.arrayContaining([
      "default-src 'none'",
      "script-src 'self'",
      "frame-ancestors 'none'",
      "trusted-types inert",
    ]),
  );
  expect(policy).not.toMatch(/unsafe|\*|https?:|blob:/);
});

it.each(["/admin/console/start", "/admin/console/overview"])("gives %s to the operator alone", async (path) => {
  const { token } = (await service.call("POST", "/sessions", {})).body;
  const answers = await Promise.all([null, "caller-key", token, service.operatorKey].map((key) => get(path, key)));
  expect(answers.map(({ status }) => status)).toEqual([401, 403, 403, 200]);
});

it("serves the page's files with no key", async () => {
  for (const name of ["main.js", "eventsource-parser.js"]) {
    const { status, headers } = await get(`/console/${name}`, null);
    expect([status, headers.get("content-type")]).toEqual([200, "text/javascript; charset=utf-8"]);
  }
});

it.each(["..%2Fsrc%2Fpackage.js", "..%2F..%2Fpackage.json", "main.js%00", "index.html", "absent.js", "a.constructor"])(
  "serves no /console/%s",
  async (name) => {
    expect((await get(`/console/${name}`, null)).status).toBe(404);
  },
);

it("sends the page only the oldest waiting requests, with the count of all", async () => {
  const sessions = await Promise.all(
    Array.from({ length: 11 }, () => service.call("POST", "/sessions", { mode: "ask" })),
  );
  const asking = sessions.map(({ body }) => service.call("POST", "/execute", { code: "pass", session: body.id }));
  const overview = async () => (await get("/admin/console/overview", service.operatorKey)).body;
  await expect.poll(overview, { timeout: 30_000 }).toMatchObject({ waiting: 11 });
  expect((await overview()).approvals).toEqual(service.engine.admin.approvals().slice(0, 10));
  await Promise.all([...asking, ...sessions.map(({ body }) => service.call("DELETE", `/sessions/${body.id}`))]);
});
