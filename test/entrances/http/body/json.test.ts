import fc from "fast-check";
import { expect, test } from "vitest";
import { Refusal } from "../../../../src/contract/errors.js";
import { parseJson } from "../../../../src/entrances/http/body/json.js";
import { JsonScanner } from "../../../../src/entrances/http/body/json-scanner.js";

const parse = (text, path = ["data"]) => parseJson(Buffer.from(text), "body", path);

function scan(text, step) {
  const bytes = Buffer.from(text);
  const scanner = new JsonScanner(["data"]);
  for (let at = 0; at < bytes.length; at += step) scanner.add(bytes.subarray(at, at + step));
  const span = scanner.end();
  return span && bytes.toString("utf8", span.start, span.end);
}

function succeeds(attempt, failure) {
  try {
    attempt();
    return true;
  } catch (error) {
    expect(error).toBeInstanceOf(failure);
    return false;
  }
}

test("accepts exactly what JSON.parse accepts", () => {
  const token = fc.constantFrom(...'{}[],:"\\-+.eE019 \nu', '"a"', '"data":', "true", "nul", "null", "\\u00e9", "é");
  const soup = fc.array(token, { maxLength: 7 }).map((tokens) => tokens.join(""));
  const damaged = fc
    .tuple(fc.json(), fc.nat(), fc.nat(2), token)
    .map(([text, at, cut, added]) => text.slice(0, at % text.length) + added + text.slice((at % text.length) + cut));
  fc.assert(
    fc.property(fc.oneof(soup, damaged), fc.integer({ min: 1, max: 9 }), (text, step) => {
      expect(succeeds(() => scan(text, step), Refusal)).toBe(succeeds(() => JSON.parse(text), SyntaxError));
    }),
    { seed: 11, numRuns: 5000 },
  );
});

test("finds the text of data wherever the chunks break, and no nested member of that name", () => {
  fc.assert(
    fc.property(fc.json(), fc.json(), fc.integer({ min: 1, max: 9 }), (data, other, step) => {
      expect(scan(`{"a":{"data":${other}}, "data" : ${data},"b":[{"data":1}],"c":"data"}`, step)).toBe(data);
      expect(scan(`{"d\\u0061ta":${data}}`, step)).toBe(data);
      expect(scan(`[{"data":${data}}]`, step)).toBeUndefined();
    }),
    { seed: 11, numRuns: 300 },
  );
});

test("keeps big integers and the spelling of floats", () => {
  const text = '{"id": 12345678901234567890123, "x": 1.0, "y": 1E400, "z": -0}';
  const { value, data } = parse(`{"code":"é","data":${text}}`);
  expect([value, String(data)]).toEqual([{ code: "é", data: null }, text]);
});

test("finds data inside an envelope, or as the whole text", () => {
  const text =
    '{"x":{"data":1},"params":{"data":2,"arguments":{"data":3.0},"y":{"data":4}},"z":{"arguments":{"data":5}}}';
  expect(String(parse(text, ["params", "arguments", "data"]).data)).toBe("3.0");
  expect(String(parse("\ufeff 1.50\r\n", []).data)).toBe("1.50");
  expect(String(parse("1.50", []).data)).toBe("1.50");
});

test("takes a byte order mark, and null data as none", () => {
  expect(parse('\ufeff{"data":null}')).toEqual({ value: { data: null }, data: undefined });
});

test("lets data nest 200 deep, and refuses the next bracket as it arrives", () => {
  expect(parse(`{"data":${"[".repeat(200)}${"]".repeat(200)}}`).data).toHaveLength(400);
  expect(() => new JsonScanner(["data"]).add(Buffer.from(`{"data":${"[".repeat(201)}`))).toThrow(/data nests/);
  expect(() => new JsonScanner().add(Buffer.from("[".repeat(300)))).toThrow(/body nests/);
});

test("bounds the values that it would have to build, but not those of data", () => {
  const many = `[${"{},".repeat(100_000)}{}]`;
  expect(parse(`{"data":${many}}`).data).toHaveLength(many.length);
  expect(() => parse(`{"args":${many}}`)).toThrow(/more than 100000 values/);
});

test.each([
  ["", /empty/],
  ['{"code":"x"', /ends before/],
  ['{"code":"a\nb"}', /byte 10.*line break/],
  ['{"data":[NaN]}', /no NaN/],
  ['{"data":[-Infinity]}', /no NaN/],
  ['{"code":"x",}', /no comma/],
  ["{'code':1}", /double quotes/],
  ['{"data":1,"data":2}', /data is given twice/],
  [Buffer.from("\ufeff{}", "utf16le"), /UTF-16/],
  [Buffer.from('{"code":"é"}', "latin1"), /not valid UTF-8/],
  [Buffer.from('{"data":"é"}', "latin1"), /not valid UTF-8/],
  [Buffer.from("\xef {}", "latin1"), /not valid/],
])("says what is wrong with %j", (text, message) => expect(() => parse(text)).toThrow(message));
