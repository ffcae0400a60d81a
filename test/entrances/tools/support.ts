import { existsSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { packageRoot } from "../../../src/package.js";
import { type Api, cleanEnv } from "../../support/index.js";

export const python = join(packageRoot, "node_modules/.cache/fumehood-test-venv/bin/python");

/** test/support/make-venv.sh installs them. */
export const hasPythonClients = existsSync(join(python, "../../requirements.txt"));

/** Runs a fixture with the real Python clients, and parses what it prints. */
export async function runFixture(name: string, args: string[]) {
  const env = { ...cleanEnv(), no_proxy: "127.0.0.1", NO_PROXY: "127.0.0.1" };
  const { stdout } = await execa(python, [join(import.meta.dirname, "fixtures", name), ...args], {
    env,
    extendEnv: false,
  });
  return JSON.parse(stdout);
}

/** The result of `POST /tools/:name`, with its text at hand. An HTTP error fails the test. */
export async function callTool(api: Api, name: string, args: unknown, key?: string) {
  const { status, body } = await api.call("POST", `/tools/${name}`, args, { key });
  expect(status, JSON.stringify(body.error)).toBe(200);
  return { ...body, text: body.content[0].text as string };
}

/** What a model is told in our own voice. */
export function outsideLabels(text: string): string {
  return text.replace(/<untrusted_content source="\w+">\n[\s\S]*?\n<\/untrusted_content>/g, "");
}

/** A loopback server of the test's own. */
export async function listen(listener: RequestListener) {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://${host}`, close: () => void server.close().closeAllConnections() };
}

export const chartCode = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()\n";
export const sleepCode = "import time\ntime.sleep(25)";
export const patiently = { timeout: 20_000 };
