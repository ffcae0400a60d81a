import { once } from "node:events";
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { vi } from "vitest";
import { packageRoot } from "../../src/package.js";
import { apiAt, makeDir, removeDir, type ServiceProcess, spawnService } from "../support/index.js";

export const key = "key-of-the-fleet";
export const names = ["a", "b", "c"] as const;
export type Fleet = Awaited<ReturnType<typeof startFleet>>;

/** Three services behind the HAProxy configuration that ships, with only its addresses changed. */
export async function startFleet(haproxy: string) {
  const dir = makeDir();
  const start = (name: string, port = 0) =>
    spawnService({
      port,
      node_name: name,
      state_dir: join(dir, name),
      api_keys: [key],
      drain_delay_ms: 3000,
      concurrency: 4,
    });
  const [a, b, c] = await Promise.all([start("a"), start("b"), start("c")]);
  const hosts: Record<(typeof names)[number], ServiceProcess> = { a, b, c };

  const port = await freePort();
  const shipped = join(packageRoot, "deploy", "haproxy");
  const config = readFileSync(join(shipped, "haproxy.cfg"), "utf8")
    .replace("bind :8700", `bind 127.0.0.1:${port}`)
    .replace(/server ([abc]) \S+/g, (_, name: "a") => `server ${name} ${new URL(hosts[name].url).host}`);
  if (config.includes("192.0.2."))
    throw new Error("The configuration still names a host that this test did not start.");
  writeFileSync(join(dir, "haproxy.cfg"), config);
  copyFileSync(join(shipped, "sessions.lua"), join(dir, "sessions.lua"));
  const proxy = execa(haproxy, ["-db", "-f", join(dir, "haproxy.cfg")], { reject: false });
  let log = "";
  proxy.stdout.on("data", (chunk) => {
    log += chunk;
  });
  const api = apiAt(`http://127.0.0.1:${port}`, key);
  await vi.waitFor(() => api.call("GET", "/readyz"), 20_000);
  const timesUp = (name: string) => log.split(`Server hosts/${name} is UP`).length;

  async function restart(name: (typeof names)[number]): Promise<number | undefined> {
    const { child, url } = hosts[name];
    const before = timesUp(name);
    child.kill("SIGTERM");
    const { exitCode } = await child;
    hosts[name] = await start(name, Number(new URL(url).port));
    await vi.waitUntil(() => timesUp(name) > before, 20_000);
    return exitCode;
  }

  async function close(): Promise<void> {
    proxy.kill();
    await Promise.all([proxy, ...names.map((name) => hosts[name].close())]);
    removeDir(dir);
  }

  return { ...api, hosts, restart, close };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}
