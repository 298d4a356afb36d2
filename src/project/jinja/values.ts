import type { DiagnosticCode } from "../../core/codes.js";

/** Python's values, as templates know them: an int is a bigint, a float a number, None is null and a dict a Map. */
export type Value = null | boolean | bigint | number | string | Value[] | Dict | Callable | HostObject | Undefined;
export type Dict = Map<Value, Value>;
export type Keywords = ReadonlyMap<string, Value>;
export type Callable = (args: readonly Value[], keywords: Keywords) => Value;

export const noKeywords: Keywords = new Map();

/** A mistake in a template. The renderer adds the place and turns it into an `IngotError`. */
export class TemplateFault extends Error {
  readonly help: string;
  readonly code: DiagnosticCode;

  constructor(message: string, help = "Correct the template.", code: DiagnosticCode = "template-error") {
    super(message);
    this.help = help;
    this.code = code;
  }
}

/** What a missing name or attribute gives. It is false and empty; anything else done to it is a fault. */
export class Undefined {
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }

  fault(): TemplateFault {
    return new TemplateFault(
      `${this.name} is undefined.`,
      "Check its spelling, or define it first.",
      "template-undefined",
    );
  }
}

export interface Behaviour {
  /** The name of its type, for messages. */
  readonly type: string;
  attribute?(name: string): Value | undefined;
  assign?(name: string, value: Value): void;
  /** `x[key]`, tried before the attribute of that name. */
  item?(key: Value): Value | undefined;
  items?(): readonly Value[];
  text?(): string;
  /** How it prints inside a list or a dict, if that is not its text. */
  repr?(): string;
  /** What `"{:spec}".format()` makes of it, where the spec is its own to read. */
  format?(spec: string): string;
  equals?(other: Value): boolean;
  readonly call?: Callable;
  /** Whether it counts as true, where neither its key nor its items say so. */
  readonly isTrue?: boolean;
  /** `x in this`, where that is not a search of its items. */
  has?(item: Value): boolean;
  /** It passes `is mapping`. */
  readonly mapping?: boolean;
  /** Equality, order and, if it is a number, arithmetic go by this. */
  readonly key?: string | number | bigint;
  /** Undefined when the operator does not apply. `flipped` means that this object is the right operand. */
  operate?(operator: string, other: Value, flipped: boolean): Value | undefined;
}

/** An object that ingot gives to templates. Subclass it to recognise your own. */
export class HostObject {
  readonly behaviour: Behaviour;

  constructor(behaviour: Behaviour) {
    this.behaviour = behaviour;
  }
}

/** An object with fixed attributes. */
export const hostObject = (
  type: string,
  attributes: Readonly<Record<string, Value>>,
  more: Partial<Behaviour> = {},
): HostObject => new HostObject({ type, attribute: (name) => own(attributes, name), ...more });

/** One that dbt gives as a dict, so that `in` and `get` work on it. `find` gives the value of a name. */
export const mappingObject = (type: string, find: (name: string) => Value | undefined): HostObject =>
  new HostObject({
    type,
    mapping: true,
    has: (name) => find(str(name)) !== undefined,
    attribute: (name) =>
      name === "get" ? fn(["key", "default"], (key, fallback) => find(str(key)) ?? fallback) : find(name),
  });

/** A table look-up that a template cannot steer to `constructor` or `__proto__`. */
export const own = <T>(table: Readonly<Record<string, T>>, name: string): T | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;

/** A function whose arguments may be given by position or by name. One that is not given is `undefined`. */
export function fn(names: readonly string[], body: (...args: (Value | undefined)[]) => Value | undefined): Callable {
  return (args, keywords) =>
    body(...names.map((name, at) => (at < args.length ? args[at] : keywords.get(name)))) ?? null;
}

const tuples = new WeakSet<Value[]>();

export function tuple(items: Value[]): Value[] {
  tuples.add(items);
  return items;
}

export const isTuple = (value: Value | undefined): boolean => Array.isArray(value) && tuples.has(value);

export const isAbsent = (value: Value | undefined): value is undefined | null | Undefined =>
  value === undefined || value === null || value instanceof Undefined;

export function typeName(value: Value): string {
  if (value === null) return "None";
  if (Array.isArray(value)) return isTuple(value) ? "tuple" : "list";
  if (value instanceof Map) return "dict";
  if (value instanceof HostObject) return value.behaviour.type;
  if (value instanceof Undefined) return "Undefined";
  const names: Record<string, string> = { boolean: "bool", bigint: "int", number: "float", string: "str" };
  return names[typeof value] ?? "function";
}

function floatText(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  const size = Math.abs(value);
  if (size !== 0 && (size >= 1e16 || size < 1e-4)) return value.toExponential().replace(/e([+-])(\d)$/, "e$10$2");
  if (Object.is(value, -0)) return "-0.0";
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

/** Python's `str`. */
export function str(value: Value | undefined): string {
  if (typeof value === "string") return value;
  if (value === undefined || value instanceof Undefined) return "";
  if (value instanceof HostObject && value.behaviour.text) return value.behaviour.text();
  return repr(value);
}

const escapes: Readonly<Record<string, string>> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** A character as Python escapes it: `\x00`, `\u200b`. */
export function codeOf(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  return hex.length <= 2
    ? `\\x${hex.padStart(2, "0")}`
    : hex.length <= 4
      ? `\\u${hex.padStart(4, "0")}`
      : `\\U${hex.padStart(8, "0")}`;
}

/** Python's `repr`. Templates lean on it to print a tuple as the list of an IN. */
export function repr(value: Value): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return floatText(value);
  if (typeof value === "string") {
    const escaped = value.replace(/(?! )[\\\p{C}\p{Z}]/gu, (character) => escapes[character] ?? codeOf(character));
    return value.includes("'") && !value.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
  }
  if (Array.isArray(value)) {
    const items = value.map(repr).join(", ");
    return isTuple(value) ? `(${items}${value.length === 1 ? "," : ""})` : `[${items}]`;
  }
  if (value instanceof Map) return `{${[...value].map(([key, item]) => `${repr(key)}: ${repr(item)}`).join(", ")}}`;
  const shown = value instanceof HostObject ? (value.behaviour.repr ?? value.behaviour.text)?.() : undefined;
  return shown ?? `<${typeName(value)}>`;
}

export function truthy(value: Value | undefined): boolean {
  if (value instanceof Undefined) return false;
  if (Array.isArray(value)) return value.length > 0;
  if (value instanceof Map) return value.size > 0;
  if (value instanceof HostObject)
    return value.behaviour.isTrue ?? (value.behaviour.key !== 0 && value.behaviour.items?.().length !== 0);
  return Boolean(value);
}

export const isIterable = (value: Value): boolean =>
  typeof value === "string" ||
  Array.isArray(value) ||
  value instanceof Map ||
  value instanceof Undefined ||
  (value instanceof HostObject && value.behaviour.items !== undefined);

export function iterate(value: Value | undefined): readonly Value[] {
  if (Array.isArray(value)) return value;
  if (typeof value === "string") return [...value];
  if (value instanceof Map) return [...value.keys()];
  if (value === undefined || value instanceof Undefined) return [];
  if (value instanceof HostObject && value.behaviour.items) return value.behaviour.items();
  throw new TemplateFault(`A ${typeName(value)} value is not a sequence.`, "Give a list here.");
}

export function numeric(value: Value | undefined): bigint | number | undefined {
  if (typeof value === "boolean") return BigInt(value);
  if (typeof value === "bigint" || typeof value === "number") return value;
  return value instanceof HostObject && typeof value.behaviour.key === "number" ? value.behaviour.key : undefined;
}

/** An argument that must be a number, or `fallback` if it is None or not given. */
export function numberArgument(value: Value | undefined, fallback?: number): number {
  const found = value === undefined || value === null ? fallback : numeric(value);
  if (found === undefined)
    throw new TemplateFault(`Expected a number, not ${repr(value ?? null)}.`, "Convert it with `| int`.");
  return Number(found);
}

function orderKeys(a: Value, b: Value): readonly [string | number | bigint, string | number | bigint] | undefined {
  if (typeof a === "string" && typeof b === "string") return [a, b];
  const hosts = a instanceof HostObject && b instanceof HostObject && a.behaviour.type === b.behaviour.type;
  const [x, y] = hosts ? [a.behaviour.key, b.behaviour.key] : [numeric(a), numeric(b)];
  return x === undefined || y === undefined ? undefined : [x, y];
}

export function equal(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (a instanceof HostObject && a.behaviour.equals) return a.behaviour.equals(b);
  if (b instanceof HostObject && b.behaviour.equals) return b.behaviour.equals(a);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && isTuple(a) === isTuple(b) && a.every((item, at) => equal(item, b[at] ?? null));
  }
  if (a instanceof Map && b instanceof Map) {
    return a.size === b.size && [...a].every(([key, item]) => b.has(key) && equal(item, b.get(key) ?? null));
  }
  const keys = orderKeys(a, b);
  return keys ? keys[0] <= keys[1] && keys[0] >= keys[1] : a instanceof Undefined && b instanceof Undefined;
}

export function compare(a: Value, b: Value): number {
  if (Array.isArray(a) && Array.isArray(b)) {
    const at = a.findIndex((item, index) => index < b.length && !equal(item, b[index] ?? null));
    return at < 0 ? a.length - b.length : compare(a[at] ?? null, b[at] ?? null);
  }
  const keys = orderKeys(a, b);
  if (keys) return keys[0] < keys[1] ? -1 : Number(keys[0] > keys[1]);
  for (const side of [a, b]) if (side instanceof Undefined) throw side.fault();
  throw new TemplateFault(
    `Cannot order ${typeName(a)} and ${typeName(b)} values.`,
    "Convert one with `| int` or `| string`.",
  );
}

export function distinct(items: readonly Value[]): Value[] {
  const [texts, others] = [new Set<string>(), [] as Value[]];
  return items.filter((item) => {
    if (typeof item === "string") return texts.size < texts.add(item).size;
    return !others.some((other) => equal(item, other)) && others.push(item) > 0;
  });
}

/** Plain data, such as parsed YAML or JSON, as a fresh value. A whole number becomes an int. */
export function toValue(data: unknown): Value {
  if (data === undefined || data === null) return null;
  if (typeof data === "number") return Number.isSafeInteger(data) ? BigInt(data) : data;
  if (Array.isArray(data)) return data.map(toValue);
  if (typeof data !== "object" || data instanceof HostObject || data instanceof Undefined) return data as Value;
  const entries: [unknown, unknown][] = data instanceof Map ? [...data] : Object.entries(data);
  return new Map(entries.map(([key, item]) => [toValue(key), toValue(item)]));
}

/** A value as plain data. An object becomes its text. */
export function toData(value: Value | undefined): unknown {
  if (isAbsent(value)) return null;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (Array.isArray(value)) return value.map(toData);
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [str(key), toData(item)]));
  return value instanceof HostObject || typeof value === "function" ? str(value) : value;
}
