import { describe, expect, it } from "vitest";
import { callerOf } from "../support/callers.js";
import { chromiumPath, run, textOf, useConsole } from "./browser.js";

describe.skipIf(!chromiumPath)("the notebook, the history and the sessions, in Chromium", () => {
  const { service, open } = useConsole({ history_text_kb: 4 });

  it("keeps variables, files and earlier runs, until a new session", async () => {
    const page = await open();
    await run(
      page,
      "import pandas as pd\ntable = pd.read_csv('sales.csv')\nopen('note.txt', 'w').write('x')\nprint('first')",
    );
    await run(page, "table.head(2)");
    await textOf(page, "#displays tbody tr:first-child").toContain("North");
    await textOf(page, ".cell:last-child .streams").toBe("first\n");
    await textOf(page, "#variable-list").toContain("tableDataFrame 32 rows");
    await textOf(page, "#file-list").toBe("note.txt1 B");
    await page.getByRole("button", { name: "New session" }).click();
    await run(page, "open('sales.csv'); table", "error");
    await textOf(page, "#run-message").toContain("NameError");
  });

  it("searches the history, and opens a row", async () => {
    const { id } = await service().execute({ code: "print('<i>said</i>'); exit(3)", limits: { memory_mb: 99 } });
    await service().execute({ code: "1" });
    const page = await open();
    await page.getByLabel("Run or request id").fill(id);
    await expect.poll(() => page.locator("#run-rows tr").count()).toBe(1);
    await page.getByRole("button", { name: `Details of ${id}` }).click();
    await textOf(page, "#detail-list").toMatch(
      /error, exit code 3.*Gateallow.*Memory 99 MiB.*Wall.*stdout<i>said<\/i>/s,
    );
  });

  it("lists a session, and aborts and deletes it after a question", async () => {
    const session = await callerOf(service(), null).session({ live: true });
    await session.run("echo abc > f");
    const page = await open();
    await page.getByText("Sessions", { exact: true }).click();
    const row = `#session-rows li:has-text("${session.id}")`;
    await textOf(page, row).toMatch(/anonymous.*active · live · .* of memory · 1 runs.*1 files, 4 B/);
    for (const action of ["Abort", "Delete"]) {
      await page.getByRole("button", { name: `${action} ${session.id}` }).click();
      await page.locator("#confirmation-yes").click();
      if (action === "Abort") await textOf(page, row).toContain("aborted");
    }
    await page.locator(row).waitFor({ state: "detached" });
  });
});
