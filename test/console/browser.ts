import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, firefox, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import type { SettingsInput } from "../../src/host/settings/settings.js";
import { type Service, startService } from "../support/index.js";

const find = (...names: string[]) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .find(existsSync);

export const chromiumPath = find("chromium", "chromium-browser", "google-chrome");
/** playwright-core is held at its version because later ones send a command that Firefox ESR 153 lacks. */
export const firefoxPath = find("firefox-esr", "firefox");

const flags = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

const timeout = 30_000;

/** One service and one browser for the enclosing `describe`. */
export function useConsole(settings: SettingsInput = {}, name = "Chromium") {
  let service: Service;
  let browser: Browser;
  beforeAll(async () => {
    [service, browser] = await Promise.all([
      startService(settings),
      name === "Firefox"
        ? firefox.launch({ channel: "moz-firefox", executablePath: firefoxPath })
        : chromium.launch({ executablePath: chromiumPath, args: flags }),
    ]);
  });
  afterAll(async () => {
    await browser?.close();
    await service?.close();
  });

  /** A fresh tab. An uncaught error or a breach of the page's policy in it fails the test. */
  async function blankPage(options: BrowserContextOptions = {}): Promise<Page> {
    const context = await browser.newContext(options);
    context.setDefaultTimeout(timeout);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return page;
  }

  /** The console, opened by the link that start-up prints. */
  async function open(options?: BrowserContextOptions): Promise<Page> {
    const page = await blankPage(options);
    await page.goto(`${service.url}/#key=${encodeURIComponent(service.operatorKey)}`);
    await textOf(page, "#health").toBe("Ready");
    return page;
  }

  return { service: () => service, blankPage, open };
}

/** Waits until an element's text meets the matcher that follows. */
export function textOf(page: Page, selector: string) {
  return expect.poll(() => page.locator(selector).textContent(), { timeout });
}

export async function start(page: Page, code: string): Promise<void> {
  await page.getByLabel("Code", { exact: true }).fill(code);
  await page.getByRole("button", { name: "Run", exact: true }).click();
}

export async function run(page: Page, code: string, status = "ok"): Promise<void> {
  await start(page, code);
  await page.locator("#program:not(.running)").waitFor();
  expect(await page.locator("#run-status").textContent(), await page.locator("#output").innerText()).toBe(status);
}

export async function download(page: Page, name: string) {
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: `Download ${name}` }).click(),
  ]);
  return file;
}

export function pictureWidth(page: Page, name: string): Promise<number> {
  return page.getByRole("img", { name }).evaluate(async (picture: HTMLImageElement) => {
    await picture.decode();
    return picture.naturalWidth;
  });
}
