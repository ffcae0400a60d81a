import { Agent, request } from "node:http";
import type { RunResult } from "../src/contract/result.js";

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

export async function openSession(url: string, options: object): Promise<string> {
  const { status, text } = await send(
    `${url}/sessions`,
    JSON.stringify({ mode: "unattended", budget: { runs: 10_000 }, ...options }),
  );
  if (status !== 201) throw new Error(`No session could be made: ${text}`);
  return JSON.parse(text).id;
}

/** A run that must succeed. */
export async function executeIn(url: string, session: string, code: string, limits?: object) {
  const { text, ms } = await send(`${url}/execute`, JSON.stringify({ session, code, limits }));
  const result = JSON.parse(text) as RunResult;
  if (result.status !== "ok") throw new Error(`A run failed: ${text.slice(0, 800)}`);
  return { ms, result };
}
