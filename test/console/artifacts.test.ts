import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { describe, expect, it } from "vitest";
import { chromiumPath, download, pictureWidth, run, textOf, useConsole } from "./browser.js";

// Run in the console's origin, this leaves a mark that every tab of that origin can read.
const mark = "localStorage.setItem('ran', 'yes')";
const html = `<img src=x onerror="${mark}"><script>${mark}</script>`;
const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><script>${mark}</script></svg>`;
const files = { "page.html": html, "drawing.svg": svg, "<img src=x>.png": html };
const program = `import sys
for name, text in ${JSON.stringify(files)}.items():
    open(name, "w").write(text)
markup = ${JSON.stringify(html)}
print(markup)
print(markup, file=sys.stderr)
`;

const marked = (page: Page) => page.evaluate(() => localStorage.getItem("ran") !== null);

/** Opens an address in a new tab, as its menu does. Resolves when the tab has loaded it, or saved it. */
async function openInTab(page: Page, url: string): Promise<void> {
  const tab = await page.context().newPage();
  await tab.goto(url).catch((error) => expect(error.message).toContain("Download is starting"));
}

describe.skipIf(!chromiumPath)("what a program wrote, in Chromium", () => {
  const { service, open } = useConsole();

  it("would be seen to run script, were it served as a page", async () => {
    for (const [contentType, body] of Object.entries({ "text/html": html, "image/svg+xml": svg })) {
      const page = await open();
      await page.context().route("**/control", (route) => route.fulfill({ contentType, body }));
      await openInTab(page, `${service().url}/control`);
      await expect.poll(() => marked(page), { timeout: 10_000 }).toBe(true);
    }
  });

  it("stays text in the output, and runs no script from a preview, a download or a new tab", async () => {
    const page = await open();
    await run(page, `${program}markup`);
    await textOf(page, "#streams .stdout").toBe(`${html}\n`);
    await textOf(page, "#streams .stderr").toBe(`${html}\n`);
    await textOf(page, "#run-value").toContain("<img src=x");
    await textOf(page, '.artifact:has-text("page.html") pre').toBe(html);
    await textOf(page, "#artifacts").toContain("<img src=x>.png");
    expect(await page.locator('#app script, #app img[src="x"]').count()).toBe(0);

    expect(await pictureWidth(page, "drawing.svg")).toBe(40);
    await openInTab(page, await page.getByRole("img", { name: "drawing.svg" }).evaluate((picture) => picture.src));
    for (const name of ["page.html", "drawing.svg"] as const) {
      const file = await download(page, name);
      expect(readFileSync(await file.path(), "utf8")).toBe(files[name]);
      await openInTab(page, file.url());
    }
    expect(await marked(page)).toBe(false);
  });

  it("runs no script through a session's file routes", async () => {
    const page = await open();
    const session = (await service().call("POST", "/sessions", {})).body.id;
    await service().execute({ code: program, session });

    for (const [name, text] of Object.entries(files)) {
      const path = `/sessions/${session}/files/${encodeURIComponent(name)}`;
      expect((await service().call("GET", path)).body).toBe(text);
      await openInTab(page, service().url + path);
    }
    expect(await marked(page)).toBe(false);
  });
});
