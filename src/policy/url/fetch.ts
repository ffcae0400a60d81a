import { lookup } from "node:dns/promises";
import { type IncomingMessage, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import { isIP, type LookupFunction } from "node:net";
import { Refusal } from "../../contract/errors.js";
import { quote } from "../../contract/text.js";
import { unlessAborted } from "../abort.js";
import { checkUrl, type ListedHost, type Resolver } from "./guard.js";

export interface FetchOptions {
  hosts: ListedHost[];
  maxBytes: number;
  timeoutMs: number;
  signal: AbortSignal;
  resolve?: Resolver;
}

export interface Fetched {
  bytes: Uint8Array;
  mediaType: string;
}

const maxRedirects = 5;
const redirects = new Set([301, 302, 303, 307, 308]);

/** Makes the fetch function of one call. All its URLs share one allowance of bytes and of time. */
export function createFetcher(options: FetchOptions): (url: string) => Promise<Fetched> {
  const deadline = performance.now() + options.timeoutMs;
  let received = 0;
  const count = (bytes: number) => {
    received += bytes;
    if (received <= options.maxBytes) return;
    throw new Refusal("too_large", `One call may fetch ${options.maxBytes} bytes (url_max_bytes), and this is more.`);
  };

  return async (url) => {
    const late = new AbortController();
    const timer = setTimeout(
      () => late.abort(failure(url, `it took over ${options.timeoutMs} ms (url_timeout_ms)`)),
      Math.max(0, deadline - performance.now()),
    );
    const signal = AbortSignal.any([options.signal, late.signal]);
    try {
      return await read(await follow(url, { ...options, signal }), count);
    } catch (error) {
      if (signal.aborted) throw signal.reason;
      throw error instanceof Refusal ? error : failure(url, (error as NodeJS.ErrnoException).code ?? "a bad answer");
    } finally {
      clearTimeout(timer);
    }
  };
}

async function follow(first: string, { hosts, signal, resolve = resolveHost }: FetchOptions): Promise<IncomingMessage> {
  let next = first;
  for (let hop = 0; hop <= maxRedirects; hop++) {
    const { url, addresses } = await unlessAborted(checkUrl(next, hosts, resolve), signal).catch((error) => {
      // A model trusts this message, so it repeats nothing that the remote server chose.
      if (hop === 0 || !(error instanceof Refusal)) throw error;
      throw new Refusal("denied", `${quote(first)} redirects to a URL that url_hosts does not allow.`);
    });
    const response = await get(url, addresses, signal);
    const { statusCode: status = 0, headers } = response;
    if (status >= 200 && status < 300) return response;
    response.destroy();
    if (!redirects.has(status) || !headers.location) throw failure(first, `the server answered ${status}`);
    next = new URL(headers.location, url).href;
  }
  throw failure(first, `it redirects more than ${maxRedirects} times`);
}

function get(url: URL, addresses: string[], signal: AbortSignal): Promise<IncomingMessage> {
  // A second look-up could answer differently, so the socket is given the addresses that were checked.
  const checked = addresses.map((address) => ({ address, family: isIP(address) }));
  const pinned: LookupFunction = (_host, { all }, done) =>
    process.nextTick(() => done(null, all ? checked : (checked[0]?.address ?? ""), checked[0]?.family));
  const request = url.protocol === "https:" ? requestHttps : requestHttp;
  // No shared agent: it would reuse another call's socket, or follow the proxy variables.
  const headers = { "user-agent": "fumehood", "accept-encoding": "identity" };
  return new Promise((resolve, reject) => {
    request(url, { agent: false, lookup: pinned, signal, headers }, resolve)
      .on("error", reject)
      .on("close", () => reject(new Error("The connection closed with no answer.")))
      .end();
  });
}

async function read(response: IncomingMessage, count: (bytes: number) => void): Promise<Fetched> {
  const chunks: Buffer[] = [];
  for await (const chunk of response as AsyncIterable<Buffer>) {
    count(chunk.length);
    chunks.push(chunk);
  }
  const mediaType = /^[\w.+-]+\/[\w.+-]+/.exec(response.headers["content-type"] ?? "")?.[0].toLowerCase();
  return { bytes: Buffer.concat(chunks), mediaType: mediaType ?? "application/octet-stream" };
}

async function resolveHost(host: string): Promise<string[]> {
  return (await lookup(host, { all: true })).map(({ address }) => address);
}

function failure(url: string, cause: string): Refusal {
  return new Refusal("invalid_request", `${quote(url)} could not be fetched: ${cause}.`);
}
