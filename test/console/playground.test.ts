import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { chromiumPath, download, pictureWidth, run, start, textOf, useConsole } from "./browser.js";

describe.skipIf(!chromiumPath)("the playground, in Chromium", () => {
  const { service, open } = useConsole();

  it("runs the sales example, shows its chart and downloads it, with nothing from another origin", async () => {
    const page = await open();
    const requested: string[] = [];
    page.on("request", (request) => requested.push(request.url()));
    await page.reload();
    await page.getByRole("button", { name: "Run", exact: true }).click();

    await textOf(page, "#run-status").toBe("ok");
    await textOf(page, "#streams").toMatch(/\| North +\|/);
    expect(await pictureWidth(page, "revenue.png")).toBeGreaterThan(100);
    const file = await download(page, "revenue.png");
    expect(file.suggestedFilename()).toBe("revenue.png");
    expect(readFileSync(await file.path(), "latin1")).toMatch(/^\x89PNG.*IEND/s);
    expect(requested).toContain(`${service().url}/execute`);
    expect(requested.filter((url) => url.startsWith("http") && !url.startsWith(`${service().url}/`))).toEqual([]);
  });

  it("shows output while the program runs, and keeps its files when it is stopped", async () => {
    const page = await open();
    await start(page, "import time\nopen('part.txt', 'w').write('so far')\nprint('early')\ntime.sleep(25)");
    await textOf(page, "#streams").toBe("early\n");
    await textOf(page, "#run-status").toBe("running");

    await page.getByRole("button", { name: "Stop" }).click();
    await textOf(page, "#run-status").toBe("cancelled");
    await textOf(page, "#artifacts pre").toBe("so far");
  });

  it("gives dropped and chosen files to the program byte for byte, and not a removed one", async () => {
    const page = await open();
    const dataTransfer = await page.evaluateHandle(() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([new Uint8Array([0, 255, 13, 10])], "données 日本.bin", { type: "text/x,y" }));
      return transfer;
    });
    await page.dispatchEvent("#code", "drop", { dataTransfer });
    await page.setInputFiles("#file-picker", { name: "empty.txt", mimeType: "text/plain", buffer: Buffer.alloc(0) });
    await page.getByRole("button", { name: "Remove sales.csv" }).click();
    await textOf(page, "#input-list").toMatch(/données.*empty|empty.*données/);

    await run(page, "import os\n{name: open(name, 'rb').read().hex() for name in sorted(os.listdir())}");
    await textOf(page, "#run-value").toBe("{'données 日本.bin': '00ff0d0a', 'empty.txt': ''}");
  });

  it("runs each language's starter, and keeps a draft across a change of profile and a reload", async () => {
    const page = await open();
    await page.fill("#code", "print('my draft')");
    for (const [profile, printed] of Object.entries({ node: "32 rows, revenue", bash: "West: 8 rows" })) {
      await page.selectOption("#profile", profile);
      await run(page, await page.inputValue("#code"));
      await textOf(page, "#streams").toContain(printed);
      await textOf(page, "#limits-profile").toBe(profile);
    }
    await page.reload();
    await page.selectOption("#profile", "python");
    expect(await page.inputValue("#code")).toBe("print('my draft')");
  });

  it("says why a program failed, and shows the end of a long output", async () => {
    const page = await open();
    await run(page, "x = 1\nx / 0\nx = 2", "error");
    await textOf(page, "#streams .stderr").toContain("ZeroDivisionError");
    await textOf(page, "#code-copy .failed").toBe("x / 0");

    await run(page, "for n in range(60000): print(n)");
    await textOf(page, "#streams").toMatch(/^0\n1\n.*\n59999\n$/s);

    await page.getByLabel("Timeout in seconds").fill("0.2");
    await run(page, "import time; time.sleep(20)", "timeout");
    await textOf(page, "#run-message").toContain("200");
  });

  it("can be driven by the keyboard alone, and Tab leaves the editor both ways", async () => {
    const page = await open();
    const { keyboard } = page;
    const focused = () => page.evaluate(() => document.activeElement?.id);
    for (let presses = 0; presses < 10 && (await focused()) !== "code"; presses++) await keyboard.press("Tab");
    await keyboard.press("ControlOrMeta+A");
    await keyboard.type("for n in 1, 2:\nprint(n)\n");
    await keyboard.press("Control+[");
    await keyboard.type("print('end')");
    await keyboard.press("Control+]");
    await keyboard.press("ControlOrMeta+Z");
    expect(await page.inputValue("#code")).toBe("for n in 1, 2:\n    print(n)\nprint('end')");

    await keyboard.press("Control+Enter");
    await textOf(page, "#streams").toBe("1\n2\nend\n");
    await keyboard.press("Shift+Tab");
    expect(await focused()).toBe("run");
    await keyboard.press("Tab");
    await keyboard.press("Tab");
    expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Remove sales.csv");
  });

  it("puts the caret on the word that was clicked, and keeps it in sight while typing", async () => {
    const page = await open({ viewport: { width: 500, height: 800 } });
    await page.fill("#code", `${`\tx = "${"wraps ".repeat(20)}"\n`.repeat(2)}x = target(1)`);
    const word = await page.locator("#code-copy .call").boundingBox();
    await page.mouse.dblclick(word.x + word.width / 2, word.y + word.height / 2);
    await page.keyboard.type("hit");
    expect(await page.inputValue("#code")).toMatch(/x = hit\(1\)$/);

    await page.keyboard.type("\n".repeat(20));
    const [frame, line] = await Promise.all(
      ["#editor", "#code-copy > :last-child"].map((part) => page.locator(part).boundingBox()),
    );
    expect(line.y + line.height / 2).toBeLessThan(frame.y + frame.height);
    expect(await page.locator("#code").evaluate((area) => area.scrollTop)).toBe(0);
  });

  it("fits a narrow screen, whatever a program prints or names a file", async () => {
    const page = await open({ viewport: { width: 320, height: 640 }, colorScheme: "dark" });
    await run(page, "print('x' * 500); open('n' * 200, 'w').write('y' * 500)");
    await page.locator("#run-rows tr").first().waitFor();

    const outside = await page.$$eval("button, .card", (all) =>
      all.filter((element) => element.getBoundingClientRect().right > 320).map((element) => element.outerHTML),
    );
    expect(outside).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  });
});
