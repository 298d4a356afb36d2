import { entryOf } from "./access.js";
import { operateOnDecimals } from "./decimal.js";
import { percentFormat } from "./format.js";
import { lazily, longestSequence } from "./iterator.js";
import { operateOnSets } from "./sets.js";
import {
  compare,
  equal,
  HostObject,
  isTuple,
  numeric,
  str,
  TemplateFault,
  tuple,
  typeName,
  Undefined,
  type Value,
} from "./values.js";

export function contains(container: Value, item: Value): boolean {
  if (typeof container === "string") return container.includes(str(item));
  if (container instanceof Map) return entryOf(container, item) !== undefined;
  if (container instanceof HostObject && container.behaviour.has) return container.behaviour.has(item);
  for (const each of lazily(container)) if (equal(each, item)) return true;
  return false;
}

export const comparisons: Readonly<Record<string, (a: Value, b: Value) => boolean>> = {
  "==": equal,
  "!=": (a, b) => !equal(a, b),
  "<": (a, b) => compare(a, b) < 0,
  "<=": (a, b) => compare(a, b) <= 0,
  ">": (a, b) => compare(a, b) > 0,
  ">=": (a, b) => compare(a, b) >= 0,
  in: (a, b) => contains(b, a),
  "not in": (a, b) => !contains(b, a),
};

const floorModulo = (a: bigint, b: bigint): bigint => ((a % b) + b) % b;

const onInts: Readonly<Record<string, (a: bigint, b: bigint) => Value>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "//": (a, b) => (a - floorModulo(a, b)) / b,
  "%": floorModulo,
  "**": (a, b) => (b < 0n || b > 10_000n ? Number(a) ** Number(b) : a ** b),
};

const onFloats: Readonly<Record<string, (a: number, b: number) => number>> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "//": (a, b) => Math.floor(a / b),
  "%": (a, b) => a - b * Math.floor(a / b),
  "**": (a, b) => a ** b,
};

function repeated(sequence: Value, count: Value): Value | undefined {
  if (typeof count !== "bigint" || (typeof sequence !== "string" && !Array.isArray(sequence))) return undefined;
  if (count > longestSequence)
    throw new TemplateFault(`A sequence cannot be repeated more than ${longestSequence} times.`);
  const times = Math.max(0, Number(count));
  if (typeof sequence === "string") return sequence.repeat(times);
  const items = Array.from({ length: times }, () => sequence).flat();
  return isTuple(sequence) ? tuple(items) : items;
}

function tryOperate(operator: string, a: Value, b: Value): Value | undefined {
  const [x, y] = [numeric(a), numeric(b)];
  if (x !== undefined && y !== undefined) {
    const decimal = operateOnDecimals(operator, a, b);
    if (decimal !== undefined) return decimal;
    if (Number(y) === 0 && ["/", "//", "%"].includes(operator)) throw new TemplateFault("Division by zero.");
    const exact = typeof x === "bigint" && typeof y === "bigint" ? onInts[operator]?.(x, y) : undefined;
    return exact ?? onFloats[operator]?.(Number(x), Number(y));
  }
  if (operator === "%" && typeof a === "string") return percentFormat(a, b);
  if (operator === "+" && typeof a === "string" && typeof b === "string") return a + b;
  if (operator === "+" && Array.isArray(a) && Array.isArray(b)) return isTuple(a) ? tuple([...a, ...b]) : [...a, ...b];
  return (
    (operator === "*" ? (repeated(a, b) ?? repeated(b, a)) : undefined) ??
    (a instanceof HostObject ? a.behaviour.operate?.(operator, b, false) : undefined) ??
    (b instanceof HostObject ? b.behaviour.operate?.(operator, a, true) : undefined)
  );
}

/** Every binary operator but `and` and `or`. */
export function operate(operator: string, a: Value, b: Value): Value {
  if (operator === "~") return str(a) + str(b);
  const result = operateOnSets(operator, a, b) ?? comparisons[operator]?.(a, b) ?? tryOperate(operator, a, b);
  if (result !== undefined) return result;
  for (const side of [a, b]) if (side instanceof Undefined) throw side.fault();
  throw new TemplateFault(
    `Cannot apply ${operator} to ${typeName(a)} and ${typeName(b)}.`,
    "Join text with ~, or convert a side with `| int`.",
  );
}
