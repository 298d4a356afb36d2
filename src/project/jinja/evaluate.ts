/** Expressions. */
import { didYouMean } from "../../core/suggest.js";
import { attributeOf, dictFrom, itemOf, sliceOf } from "./access.js";
import type { Argument, Expression } from "./expression.js";
import { filters, mapFilter } from "./filters.js";
import { globals } from "./globals.js";
import { OneShot } from "./iterator.js";
import { methodOf } from "./methods.js";
import { operate } from "./operators.js";
import { passes } from "./predicates.js";
import {
  type Callable,
  HostObject,
  iterate,
  type Keywords,
  noKeywords,
  own,
  str,
  TemplateFault,
  truthy,
  tuple,
  typeName,
  Undefined,
  type Value,
} from "./values.js";

/** What a project format gives to its templates. */
export interface Environment {
  /** The value of a name that the template has not set. */
  lookUp(name: string): Value | undefined;
  /** Further filters. The first argument is the filtered value. */
  readonly filters?: Readonly<Record<string, Callable>> | undefined;
  /** "strict": printing an undefined value is a fault. "lenient": even its attributes and calls are just undefined. */
  readonly undefinedValues?: "strict" | "lenient" | undefined;
  /** `map`, `select` and their kin give iterators, as in Python, and not lists. */
  readonly hasIterators?: boolean | undefined;
}

export interface Scope {
  readonly environment: Environment;
  readonly names: Map<string, Value>;
  readonly parent?: Scope;
}

function resolve(name: string, scope: Scope): Value {
  let value: Value | undefined;
  for (let at: Scope | undefined = scope; at && value === undefined; at = at.parent) value = at.names.get(name);
  if (value === undefined) value = scope.environment.lookUp(name);
  if (value === undefined) value = own(globals, name);
  return value === undefined ? new Undefined(name) : value;
}

export function call(callee: Value, args: readonly Value[], keywords: Keywords = noKeywords): Value {
  const callable = callee instanceof HostObject ? callee.behaviour.call : callee;
  if (typeof callable === "function") return callable(args, keywords);
  throw callee instanceof Undefined
    ? callee.fault()
    : new TemplateFault(`A ${typeName(callee)} value cannot be called.`);
}

export function evaluateArguments(written: readonly Argument[], scope: Scope): [Value[], Map<string, Value>] {
  const args: Value[] = [];
  const keywords = new Map<string, Value>();
  for (const { key, value: expression } of written) {
    const value = evaluate(expression, scope);
    if (key === undefined) args.push(value);
    else if (key === "*") args.push(...iterate(value));
    else if (key === "**") for (const name of iterate(value)) keywords.set(str(name), itemOf(value, name));
    else keywords.set(key, value);
  }
  return [args, keywords];
}

const iteratorFilters = new Set("map select reject selectattr rejectattr unique reverse batch slice items".split(" "));

function filterNamed(name: string, environment: Environment): Callable {
  if (name === "map") return mapFilter((inner) => filterNamed(inner, environment));
  const found = own(environment.filters ?? {}, name) ?? own(filters, name);
  if (found) return found;
  const known = Object.keys({ ...filters, ...environment.filters });
  throw new TemplateFault(
    `There is no filter named ${name}.`,
    `${didYouMean(name, known)}Use another filter, or a macro.`,
  );
}

type Node<Kind> = Expression & { readonly kind: Kind };

function applied({ kind, name, operand, args: written }: Node<"filter" | "test">, scope: Scope): Value {
  const { environment } = scope;
  const value = evaluate(operand, scope);
  const [args, keywords] = evaluateArguments(written, scope);
  if (kind === "test") {
    if (name !== "filter") return passes(name, value, args[0] ?? [...keywords.values()][0]);
    return value === "map" || own({ ...filters, ...environment.filters }, str(value)) !== undefined;
  }
  if (value instanceof Undefined && environment.undefinedValues === "strict" && name !== "d" && name !== "default")
    throw value.fault();
  if (value instanceof Undefined && !environment.undefinedValues && (name === "int" || name === "float"))
    throw value.fault();
  const result = filterNamed(name, environment)([value, ...args], keywords);
  return environment.hasIterators && Array.isArray(result) && iteratorFilters.has(name) ? new OneShot(result) : result;
}

const forgiven = (value: Value, scope: Scope): boolean =>
  value instanceof Undefined && scope.environment.undefinedValues === "lenient";

function member(expression: Node<"attribute" | "item" | "slice">, scope: Scope): Value {
  const owner = evaluate(expression.owner, scope);
  if (forgiven(owner, scope)) return owner;
  if (expression.kind === "slice") {
    return sliceOf(
      owner,
      expression.bounds.map((bound) => bound && evaluate(bound, scope)),
    );
  }
  if (expression.kind === "item") {
    const key = evaluate(expression.key, scope);
    const item = itemOf(owner, key);
    return item instanceof Undefined && typeof key === "string" ? (methodOf(owner, key) ?? item) : item;
  }
  const value = methodOf(owner, expression.name) ?? attributeOf(owner, expression.name);
  return value instanceof Undefined && expression.owner.kind === "name"
    ? new Undefined(`${expression.owner.name}.${expression.name}`)
    : value;
}

function binary({ operator, left, right }: Node<"binary">, scope: Scope): Value {
  const first = evaluate(left, scope);
  if (operator === "and") return truthy(first) ? evaluate(right, scope) : first;
  if (operator === "or") return truthy(first) ? first : evaluate(right, scope);
  return operate(operator, first, evaluate(right, scope));
}

/** `a < b < c` means `a < b and b < c`. */
function compared({ first, rest }: Node<"compare">, scope: Scope): boolean {
  let left = evaluate(first, scope);
  return rest.every(([operator, operand]) => {
    const before = left;
    left = evaluate(operand, scope);
    return truthy(operate(operator, before, left));
  });
}

export function evaluate(expression: Expression, scope: Scope): Value {
  switch (expression.kind) {
    case "name":
      return resolve(expression.name, scope);
    case "constant":
      return expression.value;
    case "list":
      return expression.items.map((item) => evaluate(item, scope));
    case "tuple":
      return tuple(expression.items.map((item) => evaluate(item, scope)));
    case "dict":
      return dictFrom(expression.pairs.map(([key, item]) => [evaluate(key, scope), evaluate(item, scope)]));
    case "attribute":
    case "item":
    case "slice":
      return member(expression, scope);
    case "call": {
      const callee = evaluate(expression.callee, scope);
      const [args, keywords] = evaluateArguments(expression.args, scope);
      return forgiven(callee, scope) ? callee : call(callee, args, keywords);
    }
    case "binary":
      return binary(expression, scope);
    case "compare":
      return compared(expression, scope);
    case "unary": {
      const operand = evaluate(expression.operand, scope);
      if (expression.operator === "not") return !truthy(operand);
      return operate(expression.operator, typeof operand === "number" ? -0 : 0n, operand);
    }
    case "filter":
    case "test":
      return applied(expression, scope);
    case "choice":
      if (truthy(evaluate(expression.test, scope))) return evaluate(expression.yes, scope);
      if (expression.no) return evaluate(expression.no, scope);
      return scope.environment.undefinedValues === "strict" ? "" : new Undefined("The missing else");
  }
}
