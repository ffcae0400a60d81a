import { Agent, request } from "node:http";

export interface Answer {
  status: number;
  text: string;
  ms: number;
}

const agent = new Agent({ keepAlive: true });

/** A timed POST on a kept connection, or a GET on a new one, as a health check makes. `fetch` would cost too much CPU. */
export function send(url: string, body?: string | Buffer): Promise<Answer> {
  const startedAt = performance.now();
  return new Promise((resolve, reject) => {
    const options =
      body === undefined
        ? { agent: false }
        : { agent, method: "POST", headers: { "content-type": "application/json" } };
    const outgoing = request(url, options, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
      response.on("end", () =>
        resolve({
          status: response.statusCode ?? 0,
          text: `${Buffer.concat(chunks)}`,
          ms: performance.now() - startedAt,
        }),
      );
    });
    outgoing.on("error", reject).end(body);
  });
}
