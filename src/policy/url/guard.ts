import ipaddr from "ipaddr.js";
import { Refusal } from "../../contract/errors.js";
import type { Policy } from "../types.js";

/** One entry of `url_hosts`. `name` is a host, `*.suffix` or `*`; no port means any. */
export interface ListedHost {
  given: string;
  name: string;
  port: number | undefined;
}

export type Resolver = (host: string) => Promise<string[]>;

/** Azure's host agent answers on an address that is public by range. Other clouds use ranges that are not. */
const publicMetadata = "168.63.129.16";
const globalUnicast = ipaddr.parseCIDR("2000::/3");

/** Parses `url_hosts`. Throws for an entry that could never match. */
export function parseHosts(entries: string[]): ListedHost[] {
  return entries.map((entry) => {
    if (entry === "*") return { given: entry, name: "*", port: undefined };
    const spelled = ipaddr.IPv6.isValid(entry) ? `[${entry}]` : entry;
    const [, wildcard = "", host, port] = /^(\*\.)?(\[[\da-f:.]+\]|[^\s/:@*?#\\]+)(?::(\d+))?$/i.exec(spelled) ?? [];
    if (!host || !URL.canParse(`http://${host}:${port ?? ""}`)) {
      throw new Error(`url_hosts: ${entry} is not a host. Write example.com, *.example.com or 10.0.0.7:8080.`);
    }
    const name = wildcard + hostOf(new URL(`http://${host}`));
    return { given: entry, name, port: port === undefined ? undefined : Number(port) };
  });
}

/** Denies URLs that can be refused without a look-up, so that nobody is asked about them. */
export function urlRule(hosts: ListedHost[]): Policy {
  return ({ run, url }) => {
    for (const text of [url, ...(run?.inputs.map((input) => input.url) ?? [])]) {
      const reason = text === undefined ? undefined : reasonToDeny(text, hosts);
      if (reason) return { outcome: "deny", reason, by: "url_guard" };
    }
    return undefined;
  };
}

/** Checks a URL, and gives the only addresses that may be connected to for it. Throws a `denied` Refusal. */
export async function checkUrl(
  text: string,
  hosts: ListedHost[],
  resolve: Resolver,
): Promise<{ url: URL; addresses: string[] }> {
  const objection = reasonToDeny(text, hosts);
  if (objection) throw new Refusal("denied", objection);
  const url = new URL(text);
  const host = hostOf(url);
  const addresses = ipaddr.isValid(host) ? [host] : await resolve(host);
  if (addresses.length === 0) throw new Refusal("invalid_request", `${host} has no address.`);
  if (!addresses.every((address) => mayConnect(address, url, hosts))) {
    throw new Refusal("denied", `${host} leads to an address that is not public, and not listed in url_hosts.`);
  }
  return { url, addresses };
}

function reasonToDeny(text: string, hosts: ListedHost[]): string | undefined {
  if (hosts.length === 0) return "Fetching URLs is off until the operator lists url_hosts.";
  if (!URL.canParse(text)) return "Only whole http and https URLs are fetched.";
  const url = new URL(text);
  if (url.protocol !== "http:" && url.protocol !== "https:") return "Only http and https URLs are fetched.";
  if (url.username || url.password) return "A URL with a user name or password is not fetched.";
  const host = hostOf(url);
  const matches = (name: string) => name === host || (name.startsWith("*") && host.endsWith(name.slice(1)));
  if (!namesAt(url, hosts).some(matches)) return `${url.host} is not among the operator's url_hosts.`;
  if (ipaddr.isValid(host) && !mayConnect(host, url, hosts)) {
    return `${host} is not a public address, and is not listed in url_hosts.`;
  }
  return undefined;
}

function mayConnect(text: string, url: URL, hosts: ListedHost[]): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  if (namesAt(url, hosts).includes(address.toString())) return true;
  // Only what is known to be public passes. Tunnels such as NAT64 and 6to4, which wrap any IPv4 address, do not.
  if (address.range() !== "unicast") return false;
  return address.kind() === "ipv4" ? address.toString() !== publicMetadata : address.match(globalUnicast);
}

function namesAt(url: URL, hosts: ListedHost[]): string[] {
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  return hosts.filter((host) => host.port === undefined || host.port === port).map(({ name }) => name);
}

/** One spelling for each host. `URL` has already turned octal, hex and short IPv4 forms into the dotted one. */
function hostOf(url: URL): string {
  const host = url.hostname.replace(/^\[|\]$|\.$/g, "");
  return ipaddr.isValid(host) ? ipaddr.process(host).toString() : host;
}
