// The guard is a pure function here: its resolver is injected, and nothing is connected to.
import { expect, test } from "vitest";
import { checkUrl, parseHosts } from "../../../src/policy/url/guard.js";

const publicAddress = "93.184.215.14";
const check = (url, hosts, addresses = [publicAddress]) => checkUrl(url, parseHosts(hosts), async () => addresses);
const denial = { code: "denied" };

test("is off until hosts are listed", async () => {
  await expect(check("https://a.test/", [])).rejects.toThrow(/url_hosts/);
});

test.each([
  ["https://A.test./x", "a.TEST"],
  ["http://a.test:81/", "a.test"],
  ["https://a.test/", "a.test:443"],
  ["https://c.b.a.test/", "*.a.test"],
  ["https://bücher.test/", "BÜCHER.test"],
  ["https://any.test/", "*"],
])("lets %s through under %s", async (url, host) => {
  expect((await check(url, [host])).addresses).toEqual([publicAddress]);
});

test.each([
  ["https://b.a.test/", "a.test"],
  ["https://nota.test/", "*.a.test"],
  ["https://a.test.b.test/", "a.test"],
  ["https://a.test@b.test/", "a.test"],
  ["https://b.test\\@a.test/", "a.test"],
  ["https://ada:pw@a.test/", "a.test"],
  ["http://a.test/", "a.test:443"],
  ["ftp://a.test/", "*"],
  ["file:///a", "*"],
  ["a.test", "*"],
])("refuses %s under %s", async (url, host) => {
  await expect(check(url, [host])).rejects.toMatchObject(denial);
});

const notPublic = [
  "127.0.0.1 127.255.0.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 100.100.100.200 169.254.169.254 168.63.129.16",
  "192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255",
  ":: ::1 fe80::1 fec0::1 fd00:ec2::254 ff02::1 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::7f00:1 ::ffff:0:7f00:1",
  "64:ff9b::7f00:1 64:ff9b:1::a00:1 2002:7f00:1:: 2001::1",
].flatMap((line) => line.split(" "));

test.each(notPublic)("refuses %s, written or resolved", async (address) => {
  const literal = address.includes(":") ? `[${address}]` : address;
  await expect(check(`http://${literal}/`, ["*"])).rejects.toMatchObject(denial);
  await expect(check("http://a.test/", ["a.test"], [publicAddress, address])).rejects.toMatchObject(denial);
});

test.each([
  "2130706433",
  "0x7f.1",
  "0177.0.0.1",
  "127.1",
  "127.0.0.1.",
  "①②⑦.0.0.1",
  "%31%32%37.0.0.1",
  "[::ffff:7f00:1]",
])("knows %s for loopback", async (host) => {
  await expect(check(`http://${host}/`, ["*"])).rejects.toMatchObject(denial);
  expect((await check(`http://${host}/`, ["127.0.0.1"])).addresses).toEqual(["127.0.0.1"]);
});

test("allows a private address only where that address is listed, on its port", async () => {
  const hosts = ["wiki.test", "10.0.0.7:80", "fd00::7"];
  expect((await check("http://wiki.test/", hosts, ["10.0.0.7", "fd00:0::7"])).addresses).toHaveLength(2);
  await expect(check("http://wiki.test:81/", hosts, ["10.0.0.7"])).rejects.toMatchObject(denial);
  await expect(check("http://wiki.test/", hosts, ["10.0.0.8"])).rejects.toMatchObject(denial);
});

test("allows a public IPv6 address", async () => {
  expect((await check("http://a.test/", ["a.test"], ["2606:4700::1"])).addresses).toEqual(["2606:4700::1"]);
});

test.each(["https://a.test", "a.test/x", "a.*", "a.test:99999", "10.0.0.0/8"])("names the bad entry %s", (entry) => {
  expect(() => parseHosts([entry])).toThrow(`url_hosts: ${entry} is not a host`);
});
