import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";

/** A web server of the test's own, on loopback. */
export async function startSite(handle: RequestListener) {
  const seen: string[] = [];
  const server = createServer((request, response) => {
    seen.push(`${request.headers.host}${request.url}`);
    handle(request, response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  const close = () => void server.close().closeAllConnections();
  return { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}`, seen, close };
}
