/** The methods of Python's lists, dicts and numbers. */
import { dictFrom, entryOf, keyIn } from "./access.js";
import { changing } from "./journal.js";
import { keysOf } from "./sets.js";
import { found, type Methods, stringMethods } from "./strings.js";
import {
  compare,
  type Dict,
  equal,
  fn,
  HostObject,
  iterate,
  type Keywords,
  noKeywords,
  numberArgument,
  own,
  repr,
  TemplateFault,
  truthy,
  tuple,
  type Value,
} from "./values.js";

const indexIn = (list: readonly Value[], item: Value | undefined, from = 0): number =>
  found(
    list.findIndex((each, at) => at >= from && equal(each, item ?? null)),
    item,
  );

const listMethods: Methods<Value[]> = {
  append: (self) => fn(["item"], (item = null) => void self.push(item)),
  extend: (self) => fn(["items"], (items) => void self.push(...iterate(items))),
  insert: (self) => fn(["index", "item"], (at, item = null) => void self.splice(numberArgument(at), 0, item)),
  pop: (self) =>
    fn(["index"], (given) => {
      const at = numberArgument(given, -1);
      if (self.at(at) === undefined)
        throw new TemplateFault("The list has no such item to pop.", "Test its length first.");
      return self.splice(at, 1)[0];
    }),
  remove: (self) => fn(["item"], (item) => void self.splice(indexIn(self, item), 1)),
  clear: (self) => fn([], () => void self.splice(0)),
  reverse: (self) => fn([], () => void self.reverse()),
  sort: (self) =>
    fn(["key", "reverse"], (key, reverse) => {
      const keyOf = (item: Value): Value => (typeof key === "function" ? key([item], noKeywords) : item);
      return void self.sort((a, b) => (truthy(reverse) ? -1 : 1) * compare(keyOf(a), keyOf(b)));
    }),
  index: (self) => fn(["item", "start"], (item, start) => BigInt(indexIn(self, item, numberArgument(start, 0)))),
  count: (self) => fn(["item"], (item = null) => BigInt(self.filter((each) => equal(each, item)).length)),
  copy: (self) => () => [...self],
};

/** An object with keys, such as a row of a result, gives its own pairs. */
function pairsIn(value: Value | undefined): [Value, Value][] {
  const pairs = value instanceof HostObject ? value.behaviour.attribute?.("items") : undefined;
  return iterate(typeof pairs === "function" ? pairs([], noKeywords) : value).map(
    (pair) => iterate(pair) as [Value, Value],
  );
}

/** What `dict(...)` makes of its arguments. */
export function dictOf([first]: readonly Value[], keywords: Keywords): Dict {
  const pairs = first instanceof Map ? first : pairsIn(first);
  return dictFrom([...pairs, ...keywords]);
}

export const fromKeys = fn(["iterable", "value"], (keys, value = null) =>
  dictFrom(iterate(keys).map((key) => [key, value])),
);

export const pairsOf = (dict: Dict): Value[] => [...dict].map(tuple);

function entryOr(dict: Dict, key: Value, fallback: Value): Value {
  const entry = entryOf(dict, key);
  return entry === undefined ? fallback : entry;
}

function taken(dict: Dict, key: Value, fallback?: Value): Value {
  const entry = entryOf(dict, key);
  dict.delete(keyIn(dict, key));
  if (entry !== undefined) return entry;
  if (fallback !== undefined) return fallback;
  throw new TemplateFault(`The dict has no key ${repr(key)}.`, "Give pop a default.");
}

const dictMethods: Methods<Dict> = {
  get: (self) => fn(["key", "default"], (key = null, fallback = null) => entryOr(self, key, fallback)),
  items: (self) => () => pairsOf(self),
  keys: (self) => () => keysOf(self),
  values: (self) => () => [...self.values()],
  copy: (self) => () => new Map(self),
  clear: (self) => fn([], () => void self.clear()),
  update: (self) => (args, keywords) => {
    dictFrom(dictOf(args, keywords), self);
    return null;
  },
  fromkeys: () => fromKeys,
  setdefault: (self) =>
    fn(["key", "default"], (key = null, fallback = null) =>
      entryOf(self.set(keyIn(self, key), entryOr(self, key, fallback)), key),
    ),
  pop: (self) => fn(["key", "default"], (key = null, fallback) => taken(self, key, fallback)),
  popitem: (self) => () => {
    const key = [...self.keys()].at(-1) ?? null;
    return tuple([key, taken(self, key)]);
  },
};

const numberMethods: Methods<bigint | number> = {
  is_integer: (self) => () => typeof self === "bigint" || Number.isInteger(self),
  bit_length: (self) => () => BigInt(self.toString(2).replace(/^[-0]/, "").length),
};

const changers = new Set("append extend insert pop popitem remove clear reverse sort update setdefault".split(" "));

export function methodOf(owner: Value, name: string): Value | undefined {
  if (typeof owner === "string") return own(stringMethods, name)?.(owner);
  if (Array.isArray(owner)) return own(listMethods, name)?.(changers.has(name) ? changing(owner) : owner);
  if (owner instanceof Map) return own(dictMethods, name)?.(changers.has(name) ? changing(owner) : owner);
  if (typeof owner !== "bigint" && typeof owner !== "number") return undefined;
  return name === "real" ? owner : own(numberMethods, name)?.(owner);
}
