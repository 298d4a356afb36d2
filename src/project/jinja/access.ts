/** Attributes, items and slices. */
import {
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

/** The entry of a dict. A Map tells tuples and objects apart by identity, so those keys are searched for. */
export function entryOf(dict: ReadonlyMap<Value, Value>, key: Value): Value | undefined {
  if (typeof key !== "object" || dict.has(key)) return dict.get(key);
  return [...dict].find(([known]) => equal(known, key))?.[1];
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
  return isTuple(owner) ? tuple(picked) : picked;
}
