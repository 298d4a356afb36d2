/** Python's `re`. */
import {
  call,
  fn,
  HostObject,
  hostObject,
  numberArgument,
  OneShot,
  own,
  repr,
  str,
  TemplateFault,
  tuple,
  typeName,
  type Value,
} from "../../jinja/index.js";
import { flagBits, type Pattern, patternOf } from "./pattern.js";

type Given = Value | undefined;

interface Match {
  readonly pattern: Pattern;
  readonly found: RegExpExecArray;
}

function numberOf({ pattern }: Match, key: Given = 0n): number {
  const number = typeof key === "string" ? pattern.groupNames.get(key) : numberArgument(key);
  if (number !== undefined && number >= 0 && number <= pattern.groupCount) return number;
  throw new TemplateFault(`The regular expression has no group ${str(key)}.`, "Count its parentheses.");
}

function groupOf(match: Match, key?: Value): string | null {
  const number = numberOf(match, key);
  return (number === 0 ? match.found[0] : match.found.groups?.[`g${number}`]) ?? null;
}

const groupsOf = (match: Match): (string | null)[] =>
  Array.from({ length: match.pattern.groupCount }, (_, at) => groupOf(match, BigInt(at + 1)));

/** In characters, as Python counts. */
function spanOf(match: Match, key?: Value): bigint[] {
  const [number, { indices, input }] = [numberOf(match, key), match.found];
  const span = number === 0 ? indices?.[0] : indices?.groups?.[`g${number}`];
  return span ? span.map((at) => BigInt([...input.slice(0, at)].length)) : [-1n, -1n];
}

const controls: Readonly<Record<string, string>> = { n: "\n", t: "\t", r: "\r", f: "\f", v: "\v", "\\": "\\" };

const expanded = (template: string, match: Match): string =>
  template.replace(/\\(?:g<(\w+)>|([1-9]\d?)|(.))/gs, (whole, name, number, letter) => {
    const key: string | undefined = name ?? number;
    if (key === undefined) return controls[letter] ?? whole;
    return groupOf(match, /^\d/.test(key) ? BigInt(key) : key) ?? "";
  });

function matchObject(match: Match): Value {
  const names = [...match.pattern.groupNames];
  const ends = groupsOf(match).map((_, at) => Number(spanOf(match, BigInt(at + 1))[1]));
  const last = ends.indexOf(Math.max(0, ...ends)) + 1;
  return hostObject(
    "Match",
    {
      group: (keys) => (keys.length > 1 ? tuple(keys.map((key) => groupOf(match, key))) : groupOf(match, keys[0])),
      groups: fn(["default"], (fallback = null) => tuple(groupsOf(match).map((group) => group ?? fallback))),
      groupdict: fn(
        ["default"],
        (fallback = null) => new Map(names.map(([name]) => [name, groupOf(match, name) ?? fallback])),
      ),
      start: fn(["group"], (key) => spanOf(match, key)[0]),
      end: fn(["group"], (key) => spanOf(match, key)[1]),
      span: fn(["group"], (key) => tuple(spanOf(match, key))),
      expand: fn(["template"], (template) => expanded(str(template), match)),
      string: match.found.input,
      lastindex: last > 0 ? BigInt(last) : null,
      lastgroup: names.find(([, number]) => number === last)?.[0] ?? null,
    },
    {
      item: (key) =>
        typeof key === "bigint" || names.some(([name]) => name === key) ? groupOf(match, key) : undefined,
      text: () => `<re.Match object; span=${repr(tuple(spanOf(match)))}, match=${repr(match.found[0])}>`,
    },
  );
}

function textOf(given: Given): string {
  if (typeof given === "string") return given;
  throw new TemplateFault(
    `A regular expression searches text, not ${typeName(given ?? null)}.`,
    "Convert it with `| string`.",
  );
}

/** Finds matches from `start`, as if the text ended at `end`. */
function* matchesOf(
  pattern: Pattern,
  text: Given,
  start?: Value,
  end?: Value,
  flags = "",
  suffix = "",
): Generator<Match> {
  const source = `(?:${pattern.source})${suffix}`;
  const regex = new RegExp(source, `${pattern.flags}g${flags}`);
  const searched = textOf(text).slice(0, numberArgument(end, Infinity));
  let notEmpty: RegExp | undefined;
  regex.lastIndex = numberArgument(start, 0);
  for (let found = regex.exec(searched); found; found = regex.exec(searched)) {
    yield { pattern, found };
    if (found[0] !== "") continue;
    // After an empty match, Python looks for a longer one at the same place.
    notEmpty ??= new RegExp(`(?=(?<rest>[^]*))${source}(?!\\k<rest>)`, `${pattern.flags}y`);
    notEmpty.lastIndex = found.index;
    const longer = notEmpty.exec(searched);
    if (longer) yield { pattern, found: longer };
    regex.lastIndex = longer
      ? notEmpty.lastIndex
      : found.index + ((searched.codePointAt(found.index) ?? 0) > 0xffff ? 2 : 1);
  }
}

/** The text before, between and after the first `count` matches, with what `each` gives in their places. */
function around(pattern: Pattern, text: Given, count: Given, each: (match: Match) => Value[]): [Value[], bigint] {
  const matches = [...matchesOf(pattern, text)].slice(0, numberArgument(count, 0) || undefined);
  let from = 0;
  const pieces = matches.flatMap((match) => {
    const before = str(text).slice(from, match.found.index);
    from = match.found.index + match.found[0].length;
    return [before, ...each(match)];
  });
  return [[...pieces, str(text).slice(from)], BigInt(matches.length)];
}

function substituted(pattern: Pattern, template: Given = "", text?: Value, count?: Value): [string, bigint] {
  const [pieces, made] = around(pattern, text, count, (match) => [
    typeof template === "string" ? expanded(template, match) : call(template, [matchObject(match)]),
  ]);
  return [pieces.map(str).join(""), made];
}

interface Operation {
  /** What it takes between the pattern and the flags. */
  readonly names: readonly string[];
  run(pattern: Pattern, ...args: Given[]): Value;
}

const finding = (flags: string, suffix = ""): Operation => ({
  names: ["string"],
  run(pattern, text, start, end) {
    const [match] = matchesOf(pattern, text, start, end, flags, suffix);
    return match ? matchObject(match) : null;
  },
});

const operations: Readonly<Record<string, Operation>> = {
  search: finding(""),
  match: finding("y"),
  fullmatch: finding("y", "(?![^])"),
  finditer: {
    names: ["string"],
    run: (pattern, text, start, end) => new OneShot([...matchesOf(pattern, text, start, end)].map(matchObject)),
  },
  findall: {
    names: ["string"],
    run: (pattern, text, start, end) =>
      [...matchesOf(pattern, text, start, end)].map((match) => {
        const groups = groupsOf(match).map((group) => group ?? "");
        return groups.length > 1 ? tuple(groups) : (groups[0] ?? match.found[0]);
      }),
  },
  split: { names: ["string", "maxsplit"], run: (pattern, text, count) => around(pattern, text, count, groupsOf)[0] },
  sub: { names: ["repl", "string", "count"], run: (...args) => substituted(args[0], args[1], args[2], args[3])[0] },
  subn: {
    names: ["repl", "string", "count"],
    run: (...args) => tuple(substituted(args[0], args[1], args[2], args[3])),
  },
};

class Compiled extends HostObject {
  constructor(
    written: string,
    readonly pattern: Pattern,
  ) {
    const groupindex = new Map([...pattern.groupNames].map(([name, number]) => [name, BigInt(number)]));
    function attribute(name: string): Given {
      const operation = own(operations, name);
      if (!operation) return own({ pattern: written, groups: BigInt(pattern.groupCount), groupindex }, name);
      return fn([...operation.names, "pos", "endpos"], (...args) => operation.run(pattern, ...args));
    }
    super({ type: "Pattern", attribute, text: () => `re.compile(${repr(written)})` });
  }
}

const compiled = (pattern: Given, flags: Given): Compiled =>
  pattern instanceof Compiled ? pattern : new Compiled(str(pattern), patternOf(str(pattern), numberArgument(flags, 0)));

const longNames = { i: "IGNORECASE", m: "MULTILINE", s: "DOTALL", u: "UNICODE", x: "VERBOSE", a: "ASCII" };

export const regexModule: HostObject = hostObject("module", {
  ...Object.fromEntries(
    Object.entries(operations).map(([name, { names, run }]) => [
      name,
      fn(["pattern", ...names, "flags"], (pattern, ...args) => run(compiled(pattern, args.pop()).pattern, ...args)),
    ]),
  ),
  ...Object.fromEntries(
    Object.entries(flagBits).flatMap(([letter, bit]) =>
      [letter.toUpperCase(), own(longNames, letter)].map((name) => [name, BigInt(bit)]),
    ),
  ),
  NOFLAG: 0n,
  compile: fn(["pattern", "flags"], compiled),
  escape: fn(["pattern"], (text) => str(text).replace(/[()[\]{}?*+\-|^$\\.&~#\s]/g, "\\$&")),
  purge: () => null,
});
