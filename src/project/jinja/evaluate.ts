/** Expressions. */
import { didYouMean } from "../../core/suggest.js";
import { attributeOf, itemOf, sliceOf } from "./access.js";
import { type Argument, type Expression, testPrefix } from "./expression.js";
import { filters, mapFilter } from "./filters.js";
import { constants, globals } from "./globals.js";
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
}

export interface Scope {
  readonly environment: Environment;
  readonly names: Map<string, Value>;
  readonly parent?: Scope;
}

function resolve(name: string, scope: Scope): Value {
  let value = own(constants, name);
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
  for (const argument of written) {
    if (argument.type === "KeywordArgumentExpression")
      keywords.set(argument.key.value, evaluate(argument.value, scope));
    else if (argument.type === "SpreadExpression") args.push(...iterate(evaluate(argument.argument, scope)));
    else if (argument.type === "KeywordSpreadExpression") {
      const spread = evaluate(argument.argument, scope);
      for (const key of iterate(spread)) keywords.set(str(key), itemOf(spread, key));
    } else args.push(evaluate(argument, scope));
  }
  return [args, keywords];
}

function filterNamed(name: string, environment: Environment): Callable {
  if (name.startsWith(testPrefix)) {
    const words = name.split(" ");
    return ([value = null, argument]) => passes(words.at(-1) ?? "", value, argument) === (words.length === 2);
  }
  if (name === "map") return mapFilter((inner) => filterNamed(inner, environment));
  const found = own(environment.filters ?? {}, name) ?? own(filters, name);
  if (found) return found;
  const known = Object.keys({ ...filters, ...environment.filters });
  throw new TemplateFault(
    `There is no filter named ${name}.`,
    `${didYouMean(name, known)}Use another filter, or a macro.`,
  );
}

function applyFilter(filter: Expression, value: Value, scope: Scope): Value {
  const [callee, written] = filter.type === "CallExpression" ? [filter.callee, filter.args] : [filter, []];
  if (callee.type !== "Identifier")
    throw new TemplateFault("A filter's name must follow the bar.", "Put the filtered value in parentheses.");
  if (
    value instanceof Undefined &&
    scope.environment.undefinedValues === "strict" &&
    !/^(d|default|is .*)$/.test(callee.value)
  ) {
    throw value.fault();
  }
  const [args, keywords] = evaluateArguments(written, scope);
  return filterNamed(callee.value, scope.environment)([value, ...args], keywords);
}

const forgiven = (value: Value, scope: Scope): boolean =>
  value instanceof Undefined && scope.environment.undefinedValues === "lenient";

function member(
  { object, property, computed }: Extract<Expression, { type: "MemberExpression" }>,
  scope: Scope,
): Value {
  const owner = evaluate(object, scope);
  if (forgiven(owner, scope)) return owner;
  if (property.type === "SliceExpression") {
    return sliceOf(
      owner,
      [property.start, property.stop, property.step].map((bound) => bound && evaluate(bound, scope)),
    );
  }
  if (computed || property.type !== "Identifier") return itemOf(owner, evaluate(property, scope));
  const value = methodOf(owner, property.value) ?? attributeOf(owner, property.value);
  return value instanceof Undefined && object.type === "Identifier"
    ? new Undefined(`${object.value}.${property.value}`)
    : value;
}

const orderings = ["<", "<=", ">", ">="];

function binary(
  { operator: { value: operator }, left, right }: Extract<Expression, { type: "BinaryExpression" }>,
  scope: Scope,
): Value {
  const first = evaluate(left, scope);
  if (operator === "and") return truthy(first) ? evaluate(right, scope) : first;
  if (operator === "or") return truthy(first) ? first : evaluate(right, scope);
  // `a < b < c` means `a < b and b < c`.
  if (orderings.includes(operator) && left.type === "BinaryExpression" && orderings.includes(left.operator.value)) {
    return first && operate(operator, evaluate(left.right, scope), evaluate(right, scope));
  }
  return operate(operator, first, evaluate(right, scope));
}

export function evaluate(expression: Expression, scope: Scope): Value {
  switch (expression.type) {
    case "Identifier":
      return resolve(expression.value, scope);
    case "IntegerLiteral":
      return BigInt(expression.value);
    case "FloatLiteral":
    case "StringLiteral":
      return expression.value;
    case "ArrayLiteral":
      return expression.value.map((item) => evaluate(item, scope));
    case "TupleLiteral":
      return tuple(expression.value.map((item) => evaluate(item, scope)));
    case "ObjectLiteral":
      return new Map([...expression.value].map(([key, item]) => [evaluate(key, scope), evaluate(item, scope)]));
    case "MemberExpression":
      return member(expression, scope);
    case "CallExpression": {
      const callee = evaluate(expression.callee, scope);
      const [args, keywords] = evaluateArguments(expression.args, scope);
      return forgiven(callee, scope) ? callee : call(callee, args, keywords);
    }
    case "BinaryExpression":
      return binary(expression, scope);
    case "UnaryExpression": {
      const operand = evaluate(expression.argument, scope);
      return expression.operator.value === "not" ? !truthy(operand) : operate(expression.operator.value, 0n, operand);
    }
    case "FilterExpression":
      return applyFilter(expression.filter, evaluate(expression.operand, scope), scope);
    case "SelectExpression":
      if (truthy(evaluate(expression.test, scope))) return evaluate(expression.lhs, scope);
      return scope.environment.undefinedValues === "strict" ? "" : new Undefined("The missing else");
    case "Ternary":
      return evaluate(
        truthy(evaluate(expression.condition, scope)) ? expression.trueExpr : expression.falseExpr,
        scope,
      );
  }
}
