/** Jinja's filters. A filter is a function whose first argument is what stands before the bar. */
import { attributeOf, itemOf } from "./access.js";
import { Decimal } from "./decimal.js";
import { fixed, percentFormat } from "./format.js";
import { lazily } from "./iterator.js";
import { jsonText } from "./json.js";
import { methodOf, pairsOf } from "./methods.js";
import { operate } from "./operators.js";
import { passes } from "./predicates.js";
import { capitalized, centered, replaced, stripped } from "./strings.js";
import {
  type Callable,
  compare,
  equal,
  fn,
  hostObject,
  isAbsent,
  iterate,
  noKeywords,
  numberArgument,
  numeric,
  repr,
  str,
  truthy,
  tuple,
  Undefined,
  type Value,
} from "./values.js";
import { webFilters } from "./web-filters.js";

type Given = Value | undefined;

const filter = (names: readonly string[], body: (value: Value, ...args: Given[]) => Given): Callable =>
  fn(["", ...names], (value = null, ...args) => body(value, ...args));

const onText = (body: (text: string) => Value): Callable => filter([], (value) => body(str(value)));

/** Follows a dotted `attribute=` argument. */
function pluck(item: Value, path: Given): Value {
  if (isAbsent(path)) return item;
  if (typeof path === "string" && !/^\d|\./.test(path)) return itemOf(item, path);
  return str(path)
    .split(".")
    .reduce((owner, step) => itemOf(owner, /^\d+$/.test(step) ? BigInt(step) : step), item);
}

function sortKey(item: Value, caseSensitive: Given, attribute: Given): Value {
  const keys =
    typeof attribute === "string" ? attribute.split(",").map((path) => pluck(item, path)) : [pluck(item, attribute)];
  return keys.map((key) => (typeof key === "string" && !truthy(caseSensitive) ? key.toLowerCase() : key));
}

function sorted(items: Value, reverse: Given, caseSensitive: Given, attribute: Given): Value[] {
  const sign = truthy(reverse) ? -1 : 1;
  return iterate(items)
    .map((item) => ({ item, key: sortKey(item, caseSensitive, attribute) }))
    .sort((a, b) => sign * compare(a.key, b.key))
    .map(({ item }) => item);
}

const endOf = (items: readonly Value[], at: number): Value =>
  items.length > 0 ? (items.at(at) ?? null) : new Undefined("An item of an empty list");

const extreme = (largest: boolean): Callable =>
  filter(["case_sensitive", "attribute"], (items, caseSensitive, attribute) =>
    endOf(sorted(items, largest, caseSensitive, attribute), 0),
  );

/** `map` and `select` take anything that is false, such as None, for an empty list. */
const itemsIfAny = (items: Given): readonly Value[] => (truthy(items) ? iterate(items) : []);

const selecting =
  (keep: boolean, byAttribute: boolean): Callable =>
  ([items, ...args]) => {
    const [test, argument] = byAttribute ? args.slice(1) : args;
    return itemsIfAny(items).filter((item) => {
      const subject = byAttribute ? pluck(item, args[0]) : item;
      return (test === undefined ? truthy(subject) : passes(str(test), subject, argument)) === keep;
    });
  };

function toFloat(value: Value): number | undefined {
  if (typeof value !== "string") return numeric(value) === undefined ? undefined : Number(numeric(value));
  const text = value.trim().replace(/(?<=\d)_(?=\d)/g, "");
  if (/^[-+]?(inf(inity)?|nan)$/i.test(text))
    return /nan/i.test(text) ? Number.NaN : text.startsWith("-") ? -Infinity : Infinity;
  return /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : undefined;
}

function toInt(value: Value, base: number): bigint | undefined {
  if (typeof value === "bigint") return value;
  if (value instanceof Decimal) return value.whole;
  const prefix = { 2: "0b", 8: "0o", 16: "0x" }[base] ?? "";
  const [, sign, digits = ""] =
    (typeof value === "string" &&
      new RegExp(`^\\s*([-+]?)(?:${prefix})?([^\\W_]+(?:_[^\\W_]+)*)\\s*$`, "i").exec(value)) ||
    [];
  const places = [...digits.replaceAll("_", "")].map((digit) => Number.parseInt(digit, base));
  if (places.length > 0 && !places.some(Number.isNaN))
    return places.reduce((total, place) => total * BigInt(base) + BigInt(place), 0n) * (sign === "-" ? -1n : 1n);
  const number = toFloat(value);
  return number !== undefined && Number.isFinite(number) ? BigInt(Math.trunc(number)) : undefined;
}

function rounded(value: Value, precision: Given, method: Given): Value {
  const [number, digits] = [numberArgument(value), numberArgument(precision, 0)];
  if (method === "ceil" || method === "floor") return Math[method](number * 10 ** digits) / 10 ** digits;
  if (value instanceof Decimal) return value.rounded(digits);
  const result = digits < 0 ? Number(fixed(number / 10 ** -digits, 0)) * 10 ** -digits : Number(fixed(number, digits));
  return typeof value === "bigint" ? BigInt(result) : result;
}

function indented(value: Value, width: Given, first: Given, blank: Given): string {
  const margin = typeof width === "string" ? width : " ".repeat(numberArgument(width, 4));
  const lines = str(value).split("\n");
  return lines
    .map((line, at) => ((at === 0 ? truthy(first) : line || truthy(blank)) ? margin + line : line))
    .join("\n");
}

function truncated(value: Value, length: Given, killWords: Given, end: Given = "...", leeway?: Given): string {
  const [text, most] = [str(value), numberArgument(length, 255)];
  if (text.length <= most + numberArgument(leeway, 5)) return text;
  const kept = text.slice(0, most - str(end).length);
  return (truthy(killWords) ? kept : kept.replace(/ [^ ]*$/, "")) + str(end);
}

function batched(value: Value, size: Given, filler: Given): Value[] {
  const [items, count] = [iterate(value), Math.max(1, numberArgument(size))];
  return Array.from({ length: Math.ceil(items.length / count) }, (_, at) => {
    const batch = items.slice(at * count, (at + 1) * count);
    return isAbsent(filler) ? batch : [...batch, ...Array<Value>(count - batch.length).fill(filler)];
  });
}

function sliced(value: Value, slices: Given, filler: Given): Value[] {
  const [items, count] = [[...iterate(value)], numberArgument(slices)];
  const longest = Math.floor(items.length / count) + 1;
  return Array.from({ length: count }, (_, at) => items.splice(0, Math.ceil(items.length / (count - at)))).map(
    (slice) => (isAbsent(filler) || slice.length === longest ? slice : [...slice, filler]),
  );
}

function unique(value: Value, caseSensitive: Given, attribute: Given): Value[] {
  const seen = new Set<string>();
  const keyOf = (item: Value): string =>
    repr(
      iterate(sortKey(item, caseSensitive, attribute)).map((key) =>
        numeric(key) === undefined ? key : [String(numeric(key))],
      ),
    );
  return iterate(value).filter((item) => seen.size < seen.add(keyOf(item)).size);
}

function grouped(value: Value, attribute: Given, fallback: Given, caseSensitive: Given): Value[] {
  const keyed = iterate(value).map((item): Value[] => {
    const key = pluck(item, attribute);
    return [key instanceof Undefined && !isAbsent(fallback) ? fallback : key, item];
  });
  const groups: { readonly grouper: Value; readonly list: Value[] }[] = [];
  const folded = (key: Value): Value => sortKey(key, caseSensitive, null);
  for (const [grouper = null, item = null] of sorted(keyed, false, caseSensitive, 0n).map(iterate)) {
    const last = groups.at(-1);
    if (last && equal(folded(last.grouper), folded(grouper))) last.list.push(item);
    else groups.push({ grouper, list: [item] });
  }
  return groups.map(({ grouper, list }) =>
    hostObject("group", { grouper, list }, { items: () => [grouper, list], text: () => repr(tuple([grouper, list])) }),
  );
}

const withSortedKeys = (value: Value): Value =>
  value instanceof Map
    ? new Map([...value].sort(([a], [b]) => compare(a, b)).map(([key, item]) => [key, withSortedKeys(item)]))
    : value;

const length = filter([], (value) => BigInt(iterate(value).length));
const fallingBack = filter(["default_value", "boolean"], (value, fallback = "", boolean) =>
  value instanceof Undefined || (truthy(boolean) && !truthy(value)) ? fallback : value,
);

export const filters: Readonly<Record<string, Callable>> = {
  ...webFilters,
  abs: filter([], (value) => (compare(value, operate("*", value, 0n)) < 0 ? operate("-", 0n, value) : value)),
  attr: filter(
    ["name"],
    (value, name) => methodOf(value, str(name)) ?? attributeOf(value instanceof Map ? null : value, str(name)),
  ),
  batch: filter(["linecount", "fill_with"], batched),
  capitalize: onText(capitalized),
  center: filter(["width"], (value, width) => centered(str(value), numberArgument(width, 80))),
  count: length,
  d: fallingBack,
  default: fallingBack,
  dictsort: filter(["case_sensitive", "by", "reverse"], (value, caseSensitive, by, reverse) =>
    sorted(value instanceof Map ? pairsOf(value) : value, reverse, caseSensitive, by === "value" ? 1n : 0n),
  ),
  first: filter([], (value) => {
    for (const item of lazily(value)) return item;
    return endOf([], 0);
  }),
  float: filter(["default"], (value, fallback = 0) => toFloat(value) ?? fallback),
  format: ([template, ...args], keywords) =>
    percentFormat(str(template), keywords.size > 0 ? new Map(keywords) : tuple(args)),
  groupby: filter(["attribute", "default", "case_sensitive"], grouped),
  indent: filter(["width", "first", "blank"], indented),
  int: filter(["default", "base"], (value, fallback = 0n, base) => toInt(value, numberArgument(base, 10)) ?? fallback),
  items: filter([], (value) => (value instanceof Map ? pairsOf(value) : [])),
  join: filter(["d", "attribute"], (value, glue, attribute) =>
    iterate(value)
      .map((item) => str(pluck(item, attribute)))
      .join(str(glue)),
  ),
  last: filter([], (value) => endOf(iterate(value), -1)),
  length,
  list: filter([], (value) => [...iterate(value)]),
  lower: onText((text) => text.toLowerCase()),
  max: extreme(true),
  min: extreme(false),
  pprint: filter([], (value) => repr(withSortedKeys(value))),
  reject: selecting(false, false),
  rejectattr: selecting(false, true),
  replace: filter(["old", "new", "count"], (value, old, next, count) => replaced(str(value), old, next, count)),
  reverse: filter([], (value) =>
    typeof value === "string" ? [...value].reverse().join("") : iterate(value).toReversed(),
  ),
  round: filter(["precision", "method"], rounded),
  safe: onText((text) => text),
  select: selecting(true, false),
  selectattr: selecting(true, true),
  slice: filter(["slices", "fill_with"], sliced),
  sort: filter(["reverse", "case_sensitive", "attribute"], sorted),
  string: onText((text) => text),
  sum: filter(["attribute", "start"], (value, attribute, start = 0n) =>
    iterate(value).reduce((total, item) => operate("+", total, pluck(item, attribute)), start),
  ),
  title: onText((text) => text.replace(/[^-\s({[<]+/g, capitalized)),
  tojson: filter(["indent"], (value, indent) =>
    jsonText(value, true, isAbsent(indent) ? undefined : " ".repeat(numberArgument(indent))).replace(
      /[<>&']/g,
      (unit) => `\\u00${unit.charCodeAt(0).toString(16)}`,
    ),
  ),
  trim: filter(["chars"], (value, characters) => stripped(str(value), characters, "both")),
  truncate: filter(["length", "killwords", "end", "leeway"], truncated),
  unique: filter(["case_sensitive", "attribute"], unique),
  upper: onText((text) => text.toUpperCase()),
  wordcount: onText((text) => BigInt(text.match(/[\p{L}\p{N}_]+/gu)?.length ?? 0)),
};

/** `map` names another filter, which may be one of the host's. */
export const mapFilter =
  (find: (name: string) => Callable): Callable =>
  ([items, name, ...args], keywords) =>
    itemsIfAny(items).map((item) => {
      if (name !== undefined) return find(str(name))([item, ...args], keywords);
      const value = pluck(item, keywords.get("attribute"));
      return keywords.has("default") ? fallingBack([value, keywords.get("default") ?? null], noKeywords) : value;
    });
