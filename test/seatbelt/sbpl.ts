// A small reader and evaluator for the part of Seatbelt's language that the profile uses. Anything else throws.
// It models the documented matching of rules, and is no proof of what Apple's compiler accepts.

type Form = string | number | { symbol: string } | Form[];
// biome-ignore lint/suspicious/noExplicitAny: Scheme's values have no static type.
type Value = any;
type Scope = Record<string, Value>;

export interface Filter {
  kind: string;
  values: Value[];
}

export interface Rule {
  action: "allow" | "deny";
  operations: string[];
  filters: Filter[];
}

const FILTERS = `literal subpath path-ancestors global-name sysctl-name sysctl-name-prefix ipc-posix-name-prefix target
  local remote socket-domain fcntl-command ioctl-command syscall-number`.split(/\s+/);

/** The rules that `sandbox-exec ARGS` would apply, and the parameters that it would not have read. */
export function compile(args: string[]) {
  const options = args.slice(0, args.indexOf("--"));
  const [flag, text = "", ...definitions] = options;
  if (flag !== "-p" || definitions.some((option, index) => index % 2 === 0 && option !== "-D"))
    throw new Error("usage");
  const pairs = definitions.filter((_, index) => index % 2).map((pair) => /^(\w+)=(.*)$/s.exec(pair)?.slice(1));
  const parameters = new Map(pairs as [string, string][]);
  const unused = new Set(parameters.keys());
  const rules: Rule[] = [];
  const globals: Scope = Object.assign(Object.create(null), {
    ...Object.fromEntries(FILTERS.map((kind) => [kind, (...values: Value[]) => ({ kind, values })])),
    ...Object.fromEntries(["self", "same-sandbox", "unix-socket", "AF_UNIX"].map((name) => [name, name])),
    version: () => {},
    "+": (a: number, b: number) => a + b,
    "<": (a: number, b: number) => a < b,
    "string-append": (...parts: string[]) => parts.join(""),
    "string->number": Number,
    "number->string": String,
    param(name: string) {
      unused.delete(name);
      return parameters.get(name) ?? fail(`the parameter ${name} is not given`);
    },
  });
  for (const form of parse(text)) evaluate(form, globals, rules);
  return { rules, unused: [...unused], allows: (operation: string, subject = "") => decide(rules, operation, subject) };
}

function parse(text: string): Form[] {
  const stack: Form[][] = [[]];
  for (const [token] of text.matchAll(/;.*|"[^"\\]*"|[^\s()";]+|\S/g)) {
    if (token.startsWith(";")) continue;
    if (token === "(") stack.push([]);
    else {
      const form = token === ")" ? (stack.pop() as Form[]) : atomOf(token);
      (stack.at(-1) ?? fail("one ) too many")).push(form);
    }
  }
  return stack.length === 1 ? (stack[0] as Form[]) : fail("one ( too many");
}

function atomOf(token: string): Form {
  if (token === '"') fail("a string does not end");
  return token.startsWith('"') ? token.slice(1, -1) : /^\d+$/.test(token) ? Number(token) : { symbol: token };
}

function evaluate(form: Value, scope: Scope, rules: Rule[]): Value {
  if (typeof form !== "object") return form;
  if (!Array.isArray(form)) return scope[form.symbol] ?? fail(`${form.symbol} is not defined`);
  const [head, ...rest] = form;
  const all = (forms: Form[], inner = scope) => forms.map((one) => evaluate(one, inner, rules));
  const lambda =
    (names: Value[], body: Form[], outer: Scope) =>
    (...values: Value[]) => {
      if (values.length !== names.length) fail("wrong number of arguments");
      const bound = Object.fromEntries(names.map((name, index) => [name.symbol, values[index]]));
      return all(body, Object.assign(Object.create(outer), bound)).at(-1);
    };
  if (head.symbol === "allow" || head.symbol === "deny") {
    const operations = rest.flatMap((one) => one.symbol ?? []);
    rules.push({ action: head.symbol, operations, filters: all(rest.filter(Array.isArray)) });
  } else if (head.symbol === "define") scope[rest[0][0].symbol] = lambda(rest[0].slice(1), rest.slice(1), scope);
  else if (head.symbol === "begin") all(rest);
  else if (head.symbol === "if") evaluate(rest[0], scope, rules) && evaluate(rest[1], scope, rules);
  else if (head.symbol === "let") {
    const inner = Object.create(scope);
    const column = (index: number) => rest[1].map((binding: Form[]) => binding[index]);
    inner[rest[0].symbol] = lambda(column(0), rest.slice(2), inner);
    inner[rest[0].symbol](...all(column(1)));
  } else return evaluate(head, scope, rules)(...all(rest));
}

/** The operation's own rules come first, then its group's, then the default. Among equals the last match wins. */
function decide(rules: Rule[], operation: string, subject: string): boolean {
  const ranks = [
    (name: string) => name === operation,
    (name: string) => name.endsWith("*") && operation.startsWith(name.slice(0, -1)),
    (name: string) => name === "default",
  ];
  const applies = ({ filters }: Rule) => filters.length === 0 || filters.some((filter) => matches(filter, subject));
  const winners = ranks.map((rank) => rules.findLast((rule) => rule.operations.some(rank) && applies(rule)));
  return (winners.find(Boolean)?.action ?? "allow") === "allow";
}

function matches({ kind, values }: Filter, subject: string): boolean {
  if (kind === "local" || kind === "remote") return values.length === 1 || matches(values[1], subject);
  return values.some((value) => {
    if (kind === "subpath") return subject === value || subject.startsWith(`${value}/`);
    if (kind === "path-ancestors") return value.startsWith(subject === "/" ? "/" : `${subject}/`);
    return kind.endsWith("-prefix") ? subject.startsWith(value) : subject === `${value}`;
  });
}

function fail(message: string): never {
  throw new Error(message);
}
