/** The methods of Python's strings, lists and dicts. */
import { entryOf } from "./access.js";
import { braceFormat, padded, zeroFilled } from "./format.js";
import { keysOf } from "./sets.js";
import {
  type Callable,
  compare,
  type Dict,
  equal,
  fn,
  isAbsent,
  iterate,
  type Keywords,
  numberArgument,
  own,
  repr,
  str,
  TemplateFault,
  truthy,
  tuple,
  type Value,
} from "./values.js";

type Methods<Self> = Readonly<Record<string, (self: Self) => Callable>>;

export function stripped(text: string, characters: Value | undefined, sides: "start" | "end" | "both"): string {
  const strips = (character: string): boolean =>
    isAbsent(characters) ? /\s/.test(character) : str(characters).includes(character);
  let [start, end] = [0, text.length];
  while (sides !== "end" && start < end && strips(text.charAt(start))) start++;
  while (sides !== "start" && start < end && strips(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}

function split(text: string, separator: Value | undefined, most: Value | undefined, fromEnd = false): string[] {
  const glue = isAbsent(separator) ? undefined : str(separator);
  const parts = glue === undefined ? text.split(/\s+/).filter(Boolean) : text.split(glue);
  const count = numberArgument(most, -1);
  if (count < 0 || count >= parts.length - 1) return parts;
  const cut = fromEnd ? parts.length - count : count;
  const [head, tail] = [parts.slice(0, cut), parts.slice(cut)];
  return fromEnd ? [head.join(glue ?? " "), ...tail] : [...head, tail.join(glue ?? " ")];
}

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

function found(at: number, item: Value | undefined): number {
  if (at < 0) throw new TemplateFault(`${repr(item ?? null)} is not there.`, "Test for it with `in` first.");
  return at;
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1).toLowerCase();
const alternatives = (value: Value | undefined): string[] => (Array.isArray(value) ? value.map(str) : [str(value)]);
const matching = (pattern: RegExp) => (self: string) => () => pattern.test(self);
const padding = (align: string) => (self: string) =>
  fn(["width", "fillchar"], (width, fill = " ") => padded(self, numberArgument(width), align, str(fill)));

const stringMethods: Methods<string> = {
  upper: (self) => () => self.toUpperCase(),
  lower: (self) => () => self.toLowerCase(),
  casefold: (self) => () => self.toLowerCase(),
  capitalize: (self) => () => capitalized(self),
  title: (self) => () => self.replace(/\p{L}+/gu, capitalized),
  strip: (self) => fn(["chars"], (characters) => stripped(self, characters, "both")),
  lstrip: (self) => fn(["chars"], (characters) => stripped(self, characters, "start")),
  rstrip: (self) => fn(["chars"], (characters) => stripped(self, characters, "end")),
  split: (self) => fn(["sep", "maxsplit"], (separator, most) => split(self, separator, most)),
  rsplit: (self) => fn(["sep", "maxsplit"], (separator, most) => split(self, separator, most, true)),
  splitlines: (self) => () => (self ? self.replace(/\r?\n$/, "").split(/\r?\n/) : []),
  partition: (self) => fn(["sep"], (glue) => partitioned(self, str(glue), self.indexOf(str(glue)), [self, "", ""])),
  rpartition: (self) =>
    fn(["sep"], (glue) => partitioned(self, str(glue), self.lastIndexOf(str(glue)), ["", "", self])),
  join: (self) => fn(["items"], (items) => iterate(items).map(str).join(self)),
  replace: (self) => fn(["old", "new", "count"], (old, next, count) => replaced(self, old, next, count)),
  startswith: (self) => fn(["prefix"], (prefix) => alternatives(prefix).some((each) => self.startsWith(each))),
  endswith: (self) => fn(["suffix"], (suffix) => alternatives(suffix).some((each) => self.endsWith(each))),
  removeprefix: (self) =>
    fn(["prefix"], (prefix) => (self.startsWith(str(prefix)) ? self.slice(str(prefix).length) : self)),
  removesuffix: (self) =>
    fn(["suffix"], (suffix) => (self.endsWith(str(suffix)) ? self.slice(0, self.length - str(suffix).length) : self)),
  find: (self) => fn(["sub", "start"], (part, from) => BigInt(self.indexOf(str(part), numberArgument(from, 0)))),
  rfind: (self) => fn(["sub"], (part) => BigInt(self.lastIndexOf(str(part)))),
  index: (self) => fn(["sub"], (part) => BigInt(found(self.indexOf(str(part)), part))),
  count: (self) => fn(["sub"], (part) => BigInt(self.split(str(part)).length - 1)),
  format: (self) => (args, keywords) => braceFormat(self, args, keywords),
  zfill: (self) => fn(["width"], (width) => zeroFilled(self, numberArgument(width))),
  ljust: padding("<"),
  rjust: padding(">"),
  center: padding("^"),
  isdigit: matching(/^\p{Nd}+$/u),
  isdecimal: matching(/^\p{Nd}+$/u),
  isnumeric: matching(/^\p{N}+$/u),
  isalpha: matching(/^\p{L}+$/u),
  isalnum: matching(/^[\p{L}\p{N}]+$/u),
  isspace: matching(/^\s+$/),
  isidentifier: matching(/^[\p{L}_][\p{L}\p{N}_]*$/u),
  islower: (self) => () => self === self.toLowerCase() && self !== self.toUpperCase(),
  isupper: (self) => () => self === self.toUpperCase() && self !== self.toLowerCase(),
};

const indexIn = (list: readonly Value[], item: Value | undefined): number =>
  found(
    list.findIndex((each) => equal(each, item ?? null)),
    item,
  );

const listMethods: Methods<Value[]> = {
  append: (self) => fn(["item"], (item = null) => void self.push(item)),
  extend: (self) => fn(["items"], (items) => void self.push(...iterate(items))),
  insert: (self) => fn(["index", "item"], (at, item = null) => void self.splice(numberArgument(at), 0, item)),
  pop: (self) => fn(["index"], (at) => self.splice(numberArgument(at, -1), 1)[0]),
  remove: (self) => fn(["item"], (item) => void self.splice(indexIn(self, item), 1)),
  clear: (self) => fn([], () => void self.splice(0)),
  reverse: (self) => fn([], () => void self.reverse()),
  sort: (self) =>
    fn(["reverse"], (reverse) => void self.sort((a, b) => (truthy(reverse) ? compare(b, a) : compare(a, b)))),
  index: (self) => fn(["item"], (item) => BigInt(indexIn(self, item))),
  count: (self) => fn(["item"], (item = null) => BigInt(self.filter((each) => equal(each, item)).length)),
  copy: (self) => () => [...self],
};

/** What `dict(...)` makes of its arguments. */
export function dictOf([first]: readonly Value[], keywords: Keywords): Dict {
  const pairs = first instanceof Map ? first : iterate(first).map((pair) => iterate(pair) as [Value, Value]);
  return new Map([...pairs, ...keywords]);
}

export const pairsOf = (dict: Dict): Value[] => [...dict].map(tuple);

function entryOr(dict: Dict, key: Value, fallback: Value): Value {
  const entry = entryOf(dict, key);
  return entry === undefined ? fallback : entry;
}

const dictMethods: Methods<Dict> = {
  get: (self) => fn(["key", "default"], (key = null, fallback = null) => entryOr(self, key, fallback)),
  items: (self) => () => pairsOf(self),
  keys: (self) => () => keysOf(self),
  values: (self) => () => [...self.values()],
  copy: (self) => () => new Map(self),
  clear: (self) => fn([], () => void self.clear()),
  update: (self) => (args, keywords) => {
    for (const [key, item] of dictOf(args, keywords)) self.set(key, item);
    return null;
  },
  setdefault: (self) =>
    fn(["key", "default"], (key = null, fallback = null) => self.set(key, entryOr(self, key, fallback)).get(key)),
  pop: (self) =>
    fn(["key", "default"], (key = null, fallback = null) => {
      const entry = entryOr(self, key, fallback);
      self.delete(key);
      return entry;
    }),
};

export function methodOf(owner: Value, name: string): Callable | undefined {
  if (typeof owner === "string") return own(stringMethods, name)?.(owner);
  if (Array.isArray(owner)) return own(listMethods, name)?.(owner);
  return owner instanceof Map ? own(dictMethods, name)?.(owner) : undefined;
}
