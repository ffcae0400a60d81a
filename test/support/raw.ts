import { once } from "node:events";
import { connect } from "node:net";
import { onTestFinished } from "vitest";

/** A bare connection to a test's service, for what `fetch` will not send. It is closed when the test ends. */
export async function rawConnection(url: string) {
  const { hostname, port } = new URL(url);
  const socket = connect(Number(port), hostname);
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  const seen = { text: "", closed: false };
  socket.on("data", (chunk) => {
    seen.text += chunk;
  });
  socket.on("error", () => {});
  socket.on("close", () => {
    seen.closed = true;
  });

  /** Sends a request's line and headers. */
  function head(line: string, headers: Record<string, string | number> = {}): void {
    const all = { host: `${hostname}:${port}`, "content-type": "application/json", ...headers };
    const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.write(`${line} HTTP/1.1\r\n${lines.join("")}\r\n`);
  }

  /** Sends a whole `POST /execute`. */
  function execute(request: object, headers: Record<string, string> = {}): void {
    const body = JSON.stringify(request);
    head("POST /execute", { "content-length": Buffer.byteLength(body), ...headers });
    socket.write(body);
  }

  return { socket, seen, head, execute };
}
