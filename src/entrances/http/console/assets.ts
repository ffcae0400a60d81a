import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Refusal } from "../../../contract/errors.js";
import { quote } from "../../../contract/text.js";
import { packageRoot } from "../../../package.js";

export interface Asset {
  text: string;
  type: string;
}

const written = join(packageRoot, "console", "assets");
const built = join(packageRoot, "dist", "console");

const kinds = new Map([
  ["js", { folder: built, type: "text/javascript" }],
  ["css", { folder: written, type: "text/css" }],
  ["svg", { folder: written, type: "image/svg+xml" }],
]);

const contentSecurityPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "connect-src 'self'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // `innerHTML` and its kind throw, so the page cannot turn text into markup by mistake. console/markup.ts has the policy.
  "require-trusted-types-for 'script'",
  "trusted-types inert",
].join("; ");

/** The console's page, which says nothing about the host. */
export async function readPage(): Promise<Asset> {
  return { text: await readFile(join(written, "index.html"), "utf8"), type: "text/html" };
}

/** One of the page's own files. Anyone may ask, so a name is a plain word and a known extension, and never a path. */
export async function readAsset(name: string): Promise<Asset> {
  const kind = kinds.get(/^[a-z-]{1,40}\.([a-z]+)$/.exec(name)?.[1] ?? "");
  const missing = () => new Refusal("not_found", `The console has no file ${quote(name)}.`);
  if (!kind) throw missing();
  const path = name === "eventsource-parser.js" ? eventParserPath() : join(kind.folder, name);
  const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? missing() : error;
  });
  return { text, type: kind.type };
}

/** An asset under the console's policy. */
export function assetResponse({ text, type }: Asset, status = 200, more: Record<string, string> = {}): Response {
  const headers = {
    "Content-Type": `${type}; charset=utf-8`,
    "Content-Security-Policy": contentSecurityPolicy,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    ...more,
  };
  return new Response(text, { status, headers });
}

/** The library's ES module is one file with no imports, so a browser can load it as it is. */
function eventParserPath(): string {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("eventsource-parser/package.json");
  return join(dirname(manifest), require(manifest).exports["."].import);
}
