/** The parts of Python's `re`, `itertools` and `pytz` that templates use. */
import {
  type Callable,
  call,
  fn,
  type HostObject,
  hostObject,
  iterate,
  numberArgument,
  str,
  TemplateFault,
  tuple,
  utc,
  type Value,
  Zone,
} from "../jinja/index.js";

const flagBits = { i: 2, m: 8, s: 16 };

function regexOf(pattern: Value | undefined, flags: Value | undefined, more: string, suffix = ""): RegExp {
  const [, inline = "", body = ""] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(str(pattern)) ?? [];
  const letters = Object.entries(flagBits)
    .filter(([letter, bit]) => inline.includes(letter) || numberArgument(flags, 0) & bit)
    .map(([letter]) => letter);
  const respelled: Record<string, string> = { "(?P<": "(?<", "\\A": "(?<![^])", "\\Z": "(?![^])" };
  const source = body.replace(/\\.|\(\?P</gs, (found) => respelled[found] ?? found);
  try {
    return new RegExp(`(?:${source})${suffix}`, letters.join("") + more);
  } catch {
    throw new TemplateFault(`Cannot read the regular expression ${str(pattern)}.`, "Correct or simplify it.");
  }
}

const groupOf = (match: RegExpExecArray, key: Value | undefined = 0n): string | null =>
  (typeof key === "string" ? match.groups?.[key] : match[numberArgument(key)]) ?? null;

const matchObject = (match: RegExpExecArray): Value =>
  hostObject(
    "Match",
    {
      group: (keys) => (keys.length > 1 ? tuple(keys.map((key) => groupOf(match, key))) : groupOf(match, keys[0])),
      groups: () => tuple(match.slice(1).map((group) => group ?? null)),
      groupdict: () => new Map(Object.entries(match.groups ?? {}).map(([name, group]) => [name, group ?? null])),
      start: () => BigInt(match.index),
      end: () => BigInt(match.index + match[0].length),
    },
    { item: (key) => (typeof key === "bigint" ? groupOf(match, key) : undefined) },
  );

const finding = (more: string, suffix = ""): Callable =>
  fn(["pattern", "string", "flags"], (pattern, text, flags) => {
    const match = regexOf(pattern, flags, more, suffix).exec(str(text));
    return match && matchObject(match);
  });

function matchesOf(
  pattern: Value | undefined,
  text: Value | undefined,
  flags?: Value,
  count?: Value,
): RegExpExecArray[] {
  return [...str(text).matchAll(regexOf(pattern, flags, "g"))].slice(0, numberArgument(count, 0) || undefined);
}

/** The text before, between and after the matches, with what `each` gives in their places. */
function around(text: string, matches: readonly RegExpExecArray[], each: (match: RegExpExecArray) => Value[]): Value[] {
  let from = 0;
  const pieces = matches.flatMap((match) => {
    const before = text.slice(from, match.index);
    from = match.index + match[0].length;
    return [before, ...each(match)];
  });
  return [...pieces, text.slice(from)];
}

const controls: Readonly<Record<string, string>> = { n: "\n", t: "\t", "\\": "\\" };

function replacement(template: Value, match: RegExpExecArray): Value {
  if (typeof template !== "string") return call(template, [matchObject(match)]);
  return template.replace(/\\(?:g<(\w+)>|(\d+)|(.))/gs, (whole, name, number, letter) => {
    const key: string | undefined = name ?? number;
    if (key === undefined) return controls[letter] ?? whole;
    return groupOf(match, /^\d/.test(key) ? BigInt(key) : key) ?? "";
  });
}

const searches: Readonly<Record<string, Callable>> = {
  search: finding(""),
  match: finding("y"),
  fullmatch: finding("y", "(?![^])"),
  finditer: fn(["pattern", "string", "flags"], (pattern, text, flags) =>
    matchesOf(pattern, text, flags).map(matchObject),
  ),
  findall: fn(["pattern", "string", "flags"], (pattern, text, flags) =>
    matchesOf(pattern, text, flags).map(([whole, ...groups]) =>
      groups.length > 1 ? tuple(groups.map(str)) : str(groups.length > 0 ? groups[0] : whole),
    ),
  ),
  split: fn(["pattern", "string", "maxsplit", "flags"], (pattern, text, count, flags) =>
    around(str(text), matchesOf(pattern, text, flags, count), (match) => match.slice(1).map((group) => group ?? null)),
  ),
  sub: fn(["pattern", "repl", "string", "count", "flags"], (pattern, template = "", text, count, flags) =>
    around(str(text), matchesOf(pattern, text, flags, count), (match) => [replacement(template, match)])
      .map(str)
      .join(""),
  ),
};

const compile = fn(["pattern", "flags"], (pattern = "", flags = 0n) =>
  hostObject(
    "Pattern",
    Object.fromEntries(
      Object.entries(searches).map(([name, search]): [string, Callable] => [
        name,
        (args, keywords) => search([pattern, ...args], new Map([...keywords, ["flags", flags]])),
      ]),
    ),
  ),
);

export const regexModule: HostObject = hostObject("module", {
  ...searches,
  compile,
  escape: fn(["pattern"], (text) => str(text).replace(/[()[\]{}?*+\-|^$\\.&~#\s]/g, "\\$&")),
  ...{ I: 2n, IGNORECASE: 2n, M: 8n, MULTILINE: 8n, S: 16n, DOTALL: 16n },
});

const combinations = (items: readonly Value[], size: number): Value[][] =>
  size <= 0
    ? [[]]
    : items.flatMap((item, at) => combinations(items.slice(at + 1), size - 1).map((rest) => [item, ...rest]));

export const itertoolsModule: HostObject = hostObject("module", {
  chain: (lists) => lists.flatMap((list) => iterate(list)),
  product: (lists) =>
    lists
      .reduce<Value[][]>((rows, list) => rows.flatMap((row) => iterate(list).map((item) => [...row, item])), [[]])
      .map(tuple),
  combinations: fn(["iterable", "r"], (items, size) => combinations(iterate(items), numberArgument(size)).map(tuple)),
});

export const pytzModule: HostObject = hostObject("module", {
  utc,
  UTC: utc,
  timezone: fn(["zone"], (zone) => new Zone(str(zone))),
});
