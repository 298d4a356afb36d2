/** Attributes, items and slices. */
import {
  type Dict,
  equal,
  HostObject,
  isTuple,
  iterate,
  numberArgument,
  str,
  TemplateFault,
  tuple,
  typeName,
  Undefined,
  type Value,
} from "./values.js";

/** The key as the dict holds it. A Map tells tuples and objects apart by identity, and 1 from 1.0. */
export function keyIn(dict: ReadonlyMap<Value, Value>, key: Value): Value {
  if (typeof key === "string" || typeof key === "bigint" || dict.has(key)) return key;
  return [...dict.keys()].find((known) => equal(known, key)) ?? key;
}

export const entryOf = (dict: ReadonlyMap<Value, Value>, key: Value): Value | undefined => dict.get(keyIn(dict, key));

export function dictFrom(pairs: Iterable<readonly [Value, Value]>, into: Dict = new Map()): Dict {
  for (const [key, item] of pairs) into.set(keyIn(into, key), item);
  return into;
}

function lookUp(owner: Value, key: Value): Value | undefined {
  if (owner instanceof Undefined) throw owner.fault();
  if (owner instanceof Map) return entryOf(owner, key);
  if (owner instanceof HostObject) {
    const item = owner.behaviour.item?.(key);
    if (item !== undefined) return item;
    if (typeof key === "string") return owner.behaviour.attribute?.(key);
    if (!owner.behaviour.items) return undefined;
  } else if (typeof owner !== "string" && !Array.isArray(owner)) return undefined;
  return typeof key === "bigint" ? iterate(owner).at(Number(key)) : undefined;
}

/** `owner[key]`. */
export function itemOf(owner: Value, key: Value): Value {
  const found = lookUp(owner, key);
  return found === undefined ? new Undefined(`${typeName(owner)}.${str(key)}`) : found;
}

/** `owner.name`, but for the methods of strings, lists and dicts. */
export function attributeOf(owner: Value, name: string): Value {
  const attribute = owner instanceof HostObject ? owner.behaviour.attribute?.(name) : undefined;
  return attribute === undefined ? itemOf(owner, name) : attribute;
}

export function sliceOf(owner: Value, [start, stop, step]: readonly (Value | undefined)[]): Value {
  if (owner instanceof Undefined) throw owner.fault();
  const items = iterate(owner);
  const stride = numberArgument(step, 1);
  if (stride === 0) throw new TemplateFault("The step of a slice cannot be zero.");
  const [low, high] = stride > 0 ? [0, items.length] : [-1, items.length - 1];
  const bound = (given: Value | undefined, fallback: number): number => {
    if (given === undefined || given === null) return fallback;
    const index = numberArgument(given);
    return Math.min(high, Math.max(low, index < 0 ? index + items.length : index));
  };
  const end = bound(stop, stride > 0 ? high : low);
  const picked: Value[] = [];
  for (let at = bound(start, stride > 0 ? low : high); stride > 0 ? at < end : at > end; at += stride)
    picked.push(items[at] ?? null);
  if (typeof owner === "string") return picked.join("");
  return isTuple(owner) || owner instanceof HostObject ? tuple(picked) : picked;
}
