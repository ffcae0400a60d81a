// No mix of calls leaves a session unusable, and a run sees exactly the files that the service lists.
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Service, startService } from "../support/index.js";

let service: Service;
beforeAll(async () => {
  service = await startService();
  service.engine.observe((event) => {
    if (event.type !== "approval") return;
    const operator = service.engine.authenticate(service.operatorKey);
    setImmediate(() => service.engine.admin.answer(event.approval.id, "allow", { caller: operator }));
  });
});
afterAll(() => service.close());

const name = fc.constantFrom("a", "d", "d/x", "d/y", "d/x/z", "e", "e/x");
const command = fc.oneof(
  fc.tuple(fc.nat(9), name).map(([text, to]) => `mkdir -p $(dirname ${to}); echo ${text} > ${to}`),
  fc.tuple(name, name).map(([from, to]) => `mv ${from} ${to}`),
  fc.tuple(fc.constantFrom("d", "a", "..", "missing"), name).map(([target, at]) => `ln -s ${target} ${at}`),
  fc.tuple(fc.constantFrom("000", "555", "755"), name).map(([mode, of]) => `chmod ${mode} ${of}`),
  name.map((at) => `rm -rf ${at}`),
  name.map((at) => `mkdir -p ${at}`),
  name.map((at) => `rm -rf ${at}; echo file > ${at}`),
);
const run = fc.record({
  run: fc.array(command, { minLength: 1, maxLength: 5 }),
  inputs: fc.array(name, { maxLength: 1 }),
});
const step = fc.oneof(run, run, fc.record({ write: name }), fc.record({ remove: name }), fc.record({ back: fc.nat() }));
type Step = typeof step extends fc.Arbitrary<infer T> ? T : never;

async function take(session: string, next: Step): Promise<void> {
  const path = `/sessions/${session}`;
  if ("run" in next) {
    const inputs = next.inputs.map((name) => ({ name, content: "input" }));
    const code = `${next.run.join("\n")}\ntrue`;
    const { status, body } = await service.call("POST", "/execute", { session, language: "bash", code, inputs });
    // An input is refused where the session has a folder of its name, or a file above it.
    if (status === 400 && inputs.length > 0) expect(body.error.field).toMatch(/^inputs/);
    else expect(body).toMatchObject({ status: "ok", message: null });
  } else if ("write" in next) {
    expect([200, 409]).toContain((await service.call("PUT", `${path}/files/${next.write}`, Buffer.from("put"))).status);
  } else if ("remove" in next) {
    expect([204, 404, 409]).toContain((await service.call("DELETE", `${path}/files/${next.remove}`)).status);
  } else {
    const { body: history } = await service.call("GET", `${path}/history`);
    const before = history[next.back % history.length]?.id;
    expect((await service.call("POST", `${path}/rollback`, { before })).status).toBe(200);
  }
}

async function expectRunToSeeTheListing(session: string): Promise<void> {
  const { body: listed } = await service.call("GET", `/sessions/${session}/files`);
  const code = "chmod -R u+rwX . && find . -type f -exec sha256sum {} +";
  const { id, status, stdout } = await service.execute({ session, language: "bash", code });
  expect(status).toBe("ok");
  const seen = stdout.split("\n").filter(Boolean).sort();
  expect(seen).toEqual(listed.map(({ name, sha256 }) => `${sha256}  ./${name}`).sort());
  // The look changed modes, so it is undone.
  expect((await service.call("POST", `/sessions/${session}/rollback`, { before: id })).body).toEqual(listed);
}

test("no mix of runs, inputs, writes, deletions and rollbacks leaves a session unusable", async () => {
  const holds = fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 8 }), async (steps) => {
    const { body: session } = await service.call("POST", "/sessions", { mode: "accept-edits" });
    for (const next of steps) {
      await take(session.id, next);
      await expectRunToSeeTheListing(session.id);
    }
  });
  const fileWhereAnInputsFolderWas: Step[] = [{ write: "d/x" }, { run: ["mv d e", "echo 2 > d"], inputs: ["d/x"] }];
  await fc.assert(holds, { seed: 6, numRuns: 10, examples: [[fileWhereAnInputsFolderWas]], endOnFailure: true });
});
