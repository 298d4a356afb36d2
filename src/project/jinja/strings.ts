/** The methods of Python's strings. */
import { braceFormat, padded, zeroFilled } from "./format.js";
import {
  type Callable,
  fn,
  hostObject,
  isAbsent,
  iterate,
  numberArgument,
  repr,
  str,
  TemplateFault,
  truthy,
  tuple,
  type Value,
} from "./values.js";

export type Methods<Self> = Readonly<Record<string, (self: Self) => Callable>>;
type Given = Value | undefined;

export function stripped(text: string, characters: Value | undefined, sides: "start" | "end" | "both"): string {
  const strips = (character: string): boolean =>
    isAbsent(characters) ? /\s/.test(character) : str(characters).includes(character);
  let [start, end] = [0, text.length];
  while (sides !== "end" && start < end && strips(text.charAt(start))) start++;
  while (sides !== "start" && start < end && strips(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function split(text: string, separator: Given, most: Given, fromEnd = false): string[] {
  if (separator === "") throw new TemplateFault("Cannot split at an empty text.", "Use `| list` for the characters.");
  const backward = (piece: string): string => [...piece].reverse().join("");
  if (fromEnd)
    return split(backward(text), isAbsent(separator) ? null : backward(str(separator)), most)
      .map(backward)
      .reverse();
  const count = numberArgument(most, -1);
  const parts = isAbsent(separator) ? text.split(/\s+/).filter(Boolean) : text.split(str(separator));
  if (count < 0 || count >= parts.length) return parts;
  const rest = isAbsent(separator)
    ? text.replace(new RegExp(`^\\s*(?:\\S+\\s+){${count}}`), "")
    : parts.slice(count).join(str(separator));
  return [...parts.slice(0, count), rest];
}

/** A method that looks at `self[start:end]`. Python counts characters, and JavaScript halves of some. */
const inRange = (body: (text: string, part: Given, offset: number) => Value) => (self: string) =>
  fn(["sub", "start", "end"], (part, start, end) => {
    if (isAbsent(start) && isAbsent(end)) return body(self, part, 0);
    const [characters, from] = [[...self], numberArgument(start, 0)];
    const text = characters.slice(from, numberArgument(end, characters.length)).join("");
    return body(text, part, from < 0 ? Math.max(0, characters.length + from) : from);
  });

const searching = (method: "indexOf" | "lastIndexOf", must: boolean) =>
  inRange((text, part, offset) => {
    const at = must ? found(text[method](str(part)), part) : text[method](str(part));
    return BigInt(at < 0 ? at : offset + [...text.slice(0, at)].length);
  });

const codePoint = (character: Value): bigint =>
  typeof character === "bigint" ? character : BigInt(str(character).codePointAt(0) ?? 0);

const translationTable = fn(["x", "y", "z"], (from, to, dropped) => {
  if (from instanceof Map) return new Map([...from].map(([key, item]) => [codePoint(key), item]));
  const kept = iterate(from).map((each, at): [Value, Value] => [codePoint(each), codePoint(iterate(to)[at] ?? "")]);
  return new Map([...kept, ...iterate(dropped).map((each): [Value, Value] => [codePoint(each), null])]);
});

function translated(character: string, table: Given): string {
  const next = table instanceof Map ? table.get(codePoint(character)) : undefined;
  return next === undefined
    ? character
    : typeof next === "bigint"
      ? String.fromCodePoint(Number(next))
      : str(next ?? "");
}

function encoded(text: string, encoding: Given, errors: Given): Value {
  if (!/^(utf-?8|ascii)$/i.test(str(encoding)))
    throw new TemplateFault(`The encoding ${str(encoding)} is not supported.`, "Use utf-8 or ascii.");
  const kept = /ascii/i.test(str(encoding)) ? text.replace(/\P{ASCII}/gu, errors === "ignore" ? "" : "?") : text;
  if (kept !== text && errors !== "ignore" && errors !== "replace")
    throw new TemplateFault(`${repr(text)} is not ASCII.`);
  const bytes = Buffer.from(kept);
  const shown = repr(bytes.toString("latin1")).replace(
    /\P{ASCII}/gu,
    (byte) => `\\x${byte.charCodeAt(0).toString(16)}`,
  );
  const methods = { decode: () => kept, hex: () => bytes.toString("hex") };
  return hostObject("bytes", methods, { key: kept, items: () => [...bytes].map(BigInt), text: () => `b${shown}` });
}

/** Where the room is uneven, Python puts the odd space first in an odd width. */
export const centered = (text: string, width: number, fill = " "): string =>
  padded(width % 2 === 1 && [...text].length % 2 === 0 && text.length < width ? fill + text : text, width, "^", fill);

export const isLower = (text: string): boolean => text === text.toLowerCase() && text !== text.toUpperCase();
export const isUpper = (text: string): boolean => text === text.toUpperCase() && text !== text.toLowerCase();
const titled = (text: string): string => text.replace(/\p{L}+/gu, capitalized);

export function replaced(
  text: string,
  old: Value | undefined,
  next: Value | undefined,
  count: Value | undefined,
): string {
  const most = numberArgument(count, -1);
  let seen = 0;
  return text.replaceAll(str(old), (found) => (most < 0 || seen++ < most ? str(next) : found));
}

function partitioned(text: string, separator: string, at: number, missing: string[]): Value {
  return tuple(at < 0 ? missing : [text.slice(0, at), separator, text.slice(at + separator.length)]);
}

export function found(at: number, item: Value | undefined): number {
  if (at < 0) throw new TemplateFault(`${repr(item ?? null)} is not there.`, "Test for it with `in` first.");
  return at;
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1).toLowerCase();
const alternatives = (value: Value | undefined): string[] => (Array.isArray(value) ? value.map(str) : [str(value)]);
const matching = (pattern: RegExp) => (self: string) => () => pattern.test(self);
const padding = (align: string) => (self: string) =>
  fn(["width", "fillchar"], (width, fill = " ") => padded(self, numberArgument(width), align, str(fill)));

export const stringMethods: Methods<string> = {
  upper: (self) => () => self.toUpperCase(),
  lower: (self) => () => self.toLowerCase(),
  casefold: (self) => () => self.toUpperCase().toLowerCase(),
  swapcase: (self) => () => self.replace(/./gsu, (each) => (isLower(each) ? each.toUpperCase() : each.toLowerCase())),
  capitalize: (self) => () => capitalized(self),
  title: (self) => () => titled(self),
  strip: (self) => fn(["chars"], (characters) => stripped(self, characters, "both")),
  lstrip: (self) => fn(["chars"], (characters) => stripped(self, characters, "start")),
  rstrip: (self) => fn(["chars"], (characters) => stripped(self, characters, "end")),
  split: (self) => fn(["sep", "maxsplit"], (separator, most) => split(self, separator, most)),
  rsplit: (self) => fn(["sep", "maxsplit"], (separator, most) => split(self, separator, most, true)),
  splitlines: (self) =>
    fn(["keepends"], (keeps) =>
      (self.match(/[^\n\r\v\f]*(?:\r\n|[\n\r\v\f])|[^\n\r\v\f]+/g) ?? []).map((line) =>
        truthy(keeps) ? line : line.replace(/[\n\r\v\f]+$/, ""),
      ),
    ),
  expandtabs: (self) =>
    fn(["tabsize"], (given) => {
      const size = numberArgument(given, 8);
      return self.replace(
        /([^\t\n\r]*)\t/g,
        (_, text) => text + " ".repeat(size > 0 ? size - (text.length % size) : 0),
      );
    }),
  maketrans: () => translationTable,
  translate: (self) => fn(["table"], (table) => self.replace(/./gsu, (each) => translated(each, table))),
  encode: (self) => fn(["encoding", "errors"], (encoding = "utf-8", errors) => encoded(self, encoding, errors)),
  partition: (self) => fn(["sep"], (glue) => partitioned(self, str(glue), self.indexOf(str(glue)), [self, "", ""])),
  rpartition: (self) =>
    fn(["sep"], (glue) => partitioned(self, str(glue), self.lastIndexOf(str(glue)), ["", "", self])),
  join: (self) => fn(["items"], (items) => iterate(items).map(str).join(self)),
  replace: (self) => fn(["old", "new", "count"], (old, next, count) => replaced(self, old, next, count)),
  startswith: inRange((text, prefix) => alternatives(prefix).some((each) => text.startsWith(each))),
  endswith: inRange((text, suffix) => alternatives(suffix).some((each) => text.endsWith(each))),
  removeprefix: (self) =>
    fn(["prefix"], (prefix) => (self.startsWith(str(prefix)) ? self.slice(str(prefix).length) : self)),
  removesuffix: (self) =>
    fn(["suffix"], (suffix) => (self.endsWith(str(suffix)) ? self.slice(0, self.length - str(suffix).length) : self)),
  find: searching("indexOf", false),
  rfind: searching("lastIndexOf", false),
  index: searching("indexOf", true),
  rindex: searching("lastIndexOf", true),
  count: inRange((text, part) => BigInt(part === "" ? text.length + 1 : text.split(str(part)).length - 1)),
  format_map: (self) =>
    fn(["mapping"], (names) =>
      braceFormat(self, [], new Map([...(names instanceof Map ? names : [])].map(([key, item]) => [str(key), item]))),
    ),
  format: (self) => (args, keywords) => braceFormat(self, args, keywords),
  zfill: (self) => fn(["width"], (width) => zeroFilled(self, numberArgument(width))),
  ljust: padding("<"),
  rjust: padding(">"),
  center: (self) => fn(["width", "fillchar"], (width, fill = " ") => centered(self, numberArgument(width), str(fill))),
  isdigit: matching(/^\p{Nd}+$/u),
  isdecimal: matching(/^\p{Nd}+$/u),
  isnumeric: matching(/^\p{N}+$/u),
  isalpha: matching(/^\p{L}+$/u),
  isalnum: matching(/^[\p{L}\p{N}]+$/u),
  isspace: matching(/^\s+$/),
  isidentifier: matching(/^[\p{L}_][\p{L}\p{N}_]*$/u),
  isascii: matching(/^\p{ASCII}*$/u),
  isprintable: matching(/^(?: |[^\p{C}\p{Z}])*$/u),
  istitle: (self) => () => self === titled(self) && /\p{L}/u.test(self),
  islower: (self) => () => isLower(self),
  isupper: (self) => () => isUpper(self),
};
