import type { RunResult } from "../../src/contract/result.js";

export interface CallOptions {
  /** The bearer key. The service's first API key by default; null sends none. */
  key?: string | null;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** `body` is any because tests reach into it freely. It is parsed when the answer is JSON, and text otherwise. */
// biome-ignore lint/suspicious/noExplicitAny: see above
export type Answer = { status: number; headers: Headers; body: any };

export type Api = ReturnType<typeof apiAt>;

/** Small helpers over `fetch` for the service at `url`. */
export function apiAt(url: string, defaultKey?: string) {
  /** Sends a form, bytes or a string as they are, and anything else as JSON. */
  async function call(method: string, path: string, body?: unknown, options: CallOptions = {}): Promise<Answer> {
    const { key = defaultKey, signal } = options;
    const raw = body === undefined || body instanceof FormData || body instanceof Uint8Array;
    const headers = {
      ...(raw ? {} : { "content-type": "application/json" }),
      ...(key ? { authorization: `Bearer ${key}` } : {}),
      ...options.headers,
    };
    const sent = raw || typeof body === "string" ? body : JSON.stringify(body);
    const response = await fetch(url + path, { method, headers, signal, body: sent as RequestInit["body"] });
    const text = await response.text();
    const isJson = text !== "" && /[/+]json/.test(response.headers.get("content-type") ?? "");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  /** The result of `POST /execute`. A refusal fails the test. */
  async function execute(request: object | string, options?: CallOptions): Promise<RunResult> {
    const { status, body } = await call("POST", "/execute", request, options);
    if (status !== 200) throw new Error(`POST /execute answered ${status}: ${JSON.stringify(body)}`);
    return body;
  }

  return { url, call, execute };
}
