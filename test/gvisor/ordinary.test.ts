import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectCase, ordinaryCases } from "../support/cases.js";
import { type Service, startService } from "../support/index.js";
import { hasRunsc } from "./support.js";

describe.skipIf(!hasRunsc)("ordinary programs under gVisor", () => {
  let service: Service;
  beforeAll(async () => {
    service = await startService({ backend: "gvisor" });
  });
  afterAll(() => service.close());

  test.for(ordinaryCases)("$name", async ({ request, expect: expected }) => {
    const result = await service.execute(request);
    expect(result.isolation.backend).toBe("gvisor");
    expectCase(result, expected);
  });
});
