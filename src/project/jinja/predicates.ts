/** Jinja's tests: what may follow `is`. */
import { didYouMean } from "../../core/suggest.js";
import { OneShot } from "./iterator.js";
import { comparisons, operate } from "./operators.js";
import { isSetLike } from "./sets.js";
import { isLower, isUpper } from "./strings.js";
import { equal, HostObject, isIterable, numeric, own, str, TemplateFault, Undefined, type Value } from "./values.js";

const leaves = (value: Value, divisor: Value, remainder: bigint): boolean =>
  equal(operate("%", value, divisor), remainder);

const predicates: Readonly<Record<string, (value: Value, argument: Value) => boolean>> = {
  ...comparisons,
  defined: (value) => !(value instanceof Undefined),
  undefined: (value) => value instanceof Undefined,
  none: (value) => value === null,
  true: (value) => value === true,
  false: (value) => value === false,
  boolean: (value) => typeof value === "boolean",
  integer: (value) => typeof value === "bigint",
  float: (value) => typeof value === "number",
  number: (value) => numeric(value) !== undefined,
  string: (value) => typeof value === "string",
  mapping: (value) => value instanceof Map || (value instanceof HostObject && value.behaviour.mapping === true),
  iterable: isIterable,
  sequence: (value) => isIterable(value) && !isSetLike(value) && !(value instanceof OneShot),
  callable: (value) =>
    typeof value === "function" || (value instanceof HostObject && value.behaviour.call !== undefined),
  lower: (value) => isLower(str(value)),
  upper: (value) => isUpper(str(value)),
  escaped: () => false,
  test: (value) => own({ ...predicates, ...aliases, filter: "" }, str(value)) !== undefined,
  odd: (value) => leaves(value, 2n, 1n),
  even: (value) => leaves(value, 2n, 0n),
  divisibleby: (value, divisor) => leaves(value, divisor, 0n),
  sameas: (value, other) => value === other,
};

const aliases = {
  eq: "==",
  equalto: "==",
  ne: "!=",
  lt: "<",
  lessthan: "<",
  le: "<=",
  gt: ">",
  greaterthan: ">",
  ge: ">=",
};

export function passes(name: string, value: Value, argument: Value = null): boolean {
  const predicate = own(predicates, own(aliases, name) ?? name);
  if (predicate) return predicate(value, argument);
  throw new TemplateFault(
    `There is no test named ${name}.`,
    `${didYouMean(name, Object.keys(predicates))}Use one of Jinja's built-in tests.`,
  );
}
