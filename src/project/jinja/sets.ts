/** Python's sets. Their items keep the order in which they came. */
import {
  type Callable,
  distinct,
  equal,
  fn,
  HostObject,
  iterate,
  own,
  repr,
  TemplateFault,
  type Value,
} from "./values.js";

type Items = readonly Value[];

const has = (items: Items, item: Value): boolean => items.some((each) => equal(each, item));
const isSubset = (a: Items, b: Items): boolean => a.every((item) => has(b, item));
const difference = (a: Items, b: Items): Value[] => a.filter((item) => !has(b, item));

const combinations: Readonly<Record<string, (a: Items, b: Items) => Items>> = {
  union: (a, b) => [...a, ...difference(b, a)],
  intersection: (a, b) => a.filter((item) => has(b, item)),
  difference,
  symmetric_difference: (a, b) => [...difference(a, b), ...difference(b, a)],
};

const operators: Readonly<Record<string, (a: Items, b: Items) => Value>> = {
  "-": (a, b) => setOf(difference(a, b)),
  "<=": isSubset,
  ">=": (a, b) => isSubset(b, a),
  "<": (a, b) => a.length < b.length && isSubset(a, b),
  ">": (a, b) => a.length > b.length && isSubset(b, a),
};

const keyLists = new WeakSet<Value[]>();

/** The keys of a dict are a list that also takes the operators of a set. */
export function keysOf(dict: ReadonlyMap<Value, Value>): Value[] {
  const keys = [...dict.keys()];
  keyLists.add(keys);
  return keys;
}

const isKeys = (value: Value): boolean => Array.isArray(value) && keyLists.has(value);
export const isSetLike = (value: Value): boolean =>
  isKeys(value) || (value instanceof HostObject && value.behaviour.type === "set");

/** Undefined where the operator or the operands are not those of sets. */
export function operateOnSets(operator: string, a: Value, b: Value): Value | undefined {
  const applies = (isSetLike(a) && isSetLike(b)) || (operator === "-" && isKeys(a) && Array.isArray(b));
  return applies ? own(operators, operator)?.(iterate(a), iterate(b)) : undefined;
}

export function setOf(given: Items): HostObject {
  let items: Items = distinct(given);
  const become = (next: Items): null => {
    items = next;
    return null;
  };
  const withOther = (test: (other: Items) => boolean): Callable => fn(["other"], (other) => test(iterate(other)));
  const methods: Readonly<Record<string, Callable>> = {
    add: fn(["item"], (item = null) => become(has(items, item) ? items : [...items, item])),
    discard: fn(["item"], (item = null) => become(difference(items, [item]))),
    remove: fn(["item"], (item = null) => {
      if (!has(items, item)) throw new TemplateFault(`${repr(item)} is not there.`, "Use discard().");
      return become(difference(items, [item]));
    }),
    pop: () => {
      const [first, ...rest] = items;
      if (first === undefined) throw new TemplateFault("The set is empty.", "Test for that first.");
      become(rest);
      return first;
    },
    clear: () => become([]),
    copy: () => setOf(items),
    issubset: withOther((other) => isSubset(items, other)),
    issuperset: withOther((other) => isSubset(other, items)),
    isdisjoint: withOther((other) => !items.some((item) => has(other, item))),
  };

  /** Each combination has a twin that changes the set itself, such as `difference_update`. */
  function attribute(name: string): Callable | undefined {
    const combine = own(combinations, name === "update" ? "union" : name.replace(/_update$/, ""));
    if (!combine) return own(methods, name);
    const result = name.endsWith("update") ? become : setOf;
    return (others) => result(others.reduce<Items>((all, other) => combine(all, distinct(iterate(other))), items));
  }

  return new HostObject({
    type: "set",
    attribute,
    items: () => items,
    text: () => (items.length > 0 ? `{${items.map(repr).join(", ")}}` : "set()"),
    equals: (other) => isSetLike(other) && iterate(other).length === items.length && isSubset(items, iterate(other)),
  });
}
