/** What follows from a condition being true, or false. Whatever is not understood gives nothing. */
import { outputsOf } from "../ir/build.js";
import type { AnySubquery, CompareOp, Expr, Subquery } from "../ir/nodes.js";
import { childrenOf } from "../ir/walk.js";
import { isInteger, isNested, isTemporal, type SqlType } from "../types.js";
import type { Clause } from "./clause.js";
import { isConstant, magnitudeOf, type Range } from "./constants.js";
import { anyDistance, between, notAfter } from "./distance.js";
import {
  all,
  always,
  any,
  clauseAt,
  equal,
  type Formula,
  gap,
  identical,
  isNull,
  never,
  notNull,
  proved,
  readingOf,
  type Variable,
} from "./formula.js";
import { encodingOf } from "./integers.js";
import { boundFrom, constant, linearOf, scale, subtract } from "./linear.js";

export interface Term {
  readonly variable: Variable;
  /** True of every row in which the expression is evaluated. */
  readonly facts: Formula;
}

/** Some row of a subquery. */
export interface Witness {
  readonly outputs: readonly Variable[];
  readonly facts: Formula;
}

export interface Scope {
  readonly place: { readonly readings: ReadonlySet<string>; readonly regrouped?: object | undefined };
  of(expr: Expr): Term;
  rangeOf(expr: Expr): Range;
  witness(subquery: Subquery | AnySubquery): Witness;
  /** Whether its value may be taken to follow from its operands. */
  isTransparent(expr: Expr): boolean;
}

const negations: Record<CompareOp, CompareOp> = {
  "=": "<>",
  "<>": "=",
  "<": ">=",
  "<=": ">",
  ">": "<=",
  ">=": "<",
  "IS DISTINCT FROM": "IS NOT DISTINCT FROM",
  "IS NOT DISTINCT FROM": "IS DISTINCT FROM",
};

/** Functions that give NULL for a NULL argument. */
const strict = new Set(
  "+ - * / // % ~~ !~~ ~~* !~~* abs lower upper length trim starts_with contains epoch epoch_ms epoch_us date_diff".split(
    " ",
  ),
);

function present(scope: Scope, expr: Expr): Formula {
  const { variable, facts } = scope.of(expr);
  const isStrict =
    scope.isTransparent(expr) && (expr.kind === "cast" || (expr.kind === "call" && strict.has(expr.name)));
  return all(facts, notNull(variable), ...(isStrict ? childrenOf(expr).map((child) => present(scope, child)) : []));
}

function absent(scope: Scope, expr: Expr): Formula {
  const linear = isWhollyTransparent(scope, expr) ? linearOf(expr) : undefined;
  if (linear) return any(...linear.addends.map(({ time }) => absent(scope, time)));
  const { variable, facts } = scope.of(expr);
  return all(facts, isNull(variable));
}

/** Down to the times in it. */
const isWhollyTransparent = (scope: Scope, expr: Expr): boolean =>
  isTemporal(expr.type) ||
  (scope.isTransparent(expr) && childrenOf(expr).every((child) => isWhollyTransparent(scope, child)));

/** `x op y`, for two values that are there. Only times have an order that means anything here. */
function related(x: Variable, op: CompareOp, y: Variable, types: readonly SqlType[], clause: Clause): Formula {
  const kinds = new Set(types.map((type) => type.kind));
  if (!types.every(isTemporal) && kinds.size > 1) return always;
  const inNanoseconds = kinds.has("TIMESTAMP_NS");
  if (inNanoseconds && kinds.size > 1) return always;
  if (op === "=") return equal(x, y, clause);
  if (!types.every(isTemporal) || op === "<>" || op.startsWith("IS")) return always;
  const band = proved(between(-Infinity, op.length === 1 && !inNanoseconds ? -1 : 0), clause);
  return op.startsWith("<") ? gap(x, y, band) : gap(y, x, band);
}

/** `small <= large`, or `<`, where they are made of differences between times. */
function measured(scope: Scope, small: Expr, large: Expr, strictly: boolean, clause: Clause): Formula {
  if (!isWhollyTransparent(scope, small) || !isWhollyTransparent(scope, large)) return always;
  const [magnitude] = magnitudeOf(small);
  const lows = magnitude
    ? [linearOf(magnitude), scale(linearOf(magnitude), -1)]
    : [linearOf(small) ?? constant(scope.rangeOf(small).low)];
  const step = strictly && isInteger(small.type) ? 1 : 0;
  const high = subtract(linearOf(large) ?? constant(scope.rangeOf(large).high), constant(step));
  return all(
    ...lows.map((low) => {
      const bound = boundFrom(subtract(low, high), strictly && step === 0);
      if (!bound) return always;
      const band = proved({ up: bound.up, down: anyDistance }, clause);
      const [x, y] = [scope.of(bound.x).variable, scope.of(bound.y).variable];
      return all(present(scope, bound.x), present(scope, bound.y), gap(x, y, band));
    }),
  );
}

function compared(scope: Scope, left: Expr, op: CompareOp, right: Expr, clause: Clause): Formula {
  const [x, y] = [scope.of(left), scope.of(right)];
  if (op === "IS DISTINCT FROM") return always;
  if (op === "IS NOT DISTINCT FROM") {
    return left.type.kind === right.type.kind
      ? all(x.facts, y.facts, identical(x.variable, y.variable, clause))
      : always;
  }
  const strictly = op === "<" || op === ">";
  return all(
    present(scope, left),
    present(scope, right),
    isConstant(left) || isConstant(right)
      ? always
      : related(x.variable, op, y.variable, [left.type, right.type], clause),
    op === "=" || op === "<" || op === "<=" ? measured(scope, left, right, strictly, clause) : always,
    op === "=" || op === ">" || op === ">=" ? measured(scope, right, left, strictly, clause) : always,
    comparedDays(scope, left, op, right, clause),
    comparedRows(scope, fieldsOf(scope, left), op, fieldsOf(scope, right), clause),
  );
}

/** Of two numbers such as 20260410, the smaller is no later a day. One that is no day counts as the last day below it. */
function comparedDays(scope: Scope, left: Expr, op: CompareOp, right: Expr, clause: Clause): Formula {
  if (!/^[<>]=?$/.test(op) || !scope.place.readings.has("yyyymmdd")) return always;
  if (![left, right].every((side) => isInteger(side.type) && !isConstant(side))) return always;
  if (![left, right].some((side) => encodingOf(side) === "yyyymmdd")) return always;
  const [small, large] = op.startsWith("<") ? [left, right] : [right, left];
  const day = (side: Expr): Variable => readingOf(scope.of(side).variable, "yyyymmdd");
  return gap(day(small), day(large), proved(notAfter, clause));
}

const fieldsOf = (scope: Scope, expr: Expr): readonly Expr[] =>
  expr.kind === "call" && expr.name === "row" && scope.isTransparent(expr) ? expr.args : [];

/** Rows are ordered by their first fields. A NULL field is a value like any other, and the greatest. */
function comparedRows(
  scope: Scope,
  left: readonly Expr[],
  op: CompareOp,
  right: readonly Expr[],
  clause: Clause,
): Formula {
  const [[a], [b]] = [left, right];
  if (!a || !b || op === "<>") return always;
  if (op === "=") {
    return all(...left.map((field, at) => compared(scope, field, "IS NOT DISTINCT FROM", right[at] ?? field, clause)));
  }
  const [x, y] = [scope.of(a), scope.of(b)];
  return all(
    x.facts,
    y.facts,
    related(x.variable, op.startsWith("<") ? "<=" : ">=", y.variable, [a.type, b.type], clause),
  );
}

/** The truth value that `x IS TRUE` or `x = false` tests for. */
const truthOf = (expr: Expr): boolean | undefined =>
  expr.kind === "literal" && expr.type.kind === "BOOLEAN" && expr.value !== null ? expr.value === "true" : undefined;

/** The witness of the subquery is a row for which `operand op row` is true. */
export function matches(scope: Scope, subquery: AnySubquery): Formula {
  const { operand, op, query, span } = subquery;
  const { outputs, facts } = scope.witness(subquery);
  const clause = clauseAt(span, "matches rows of the subquery");
  const operands = outputs.length === 1 ? [operand] : op === "=" ? fieldsOf(scope, operand) : [];
  const links = outputsOf(query).map(({ type }, index) => {
    const [left, output] = [operands[index], outputs[index]];
    if (!left || output === undefined || op.startsWith("IS")) return always;
    const link = related(scope.of(left).variable, op, output, [left.type, type], clause);
    return all(present(scope, left), notNull(output), link);
  });
  return all(facts, ...links);
}

/** The condition is `value`, or NULL too if `orNull`. */
function outcome(scope: Scope, expr: Expr, value: boolean, orNull: boolean): Formula {
  if (!scope.isTransparent(expr)) return always;
  const comparison = (left: Expr, op: CompareOp, right: Expr): Formula => {
    const clause = clauseAt(expr.span, op === "=" ? "matches these values" : "limits how far apart these times are");
    const decided = compared(scope, left, value ? op : negations[op], right, clause);
    if (!orNull || op.startsWith("IS")) return decided;
    return isNested(left.type) ? always : any(decided, absent(scope, left), absent(scope, right));
  };
  const [every, some] = value ? [all, any] : [any, all];
  switch (expr.kind) {
    case "literal":
      if (expr.value === null) return orNull ? always : never;
      return expr.type.kind === "BOOLEAN" && expr.value === String(!value) ? never : always;
    case "not":
      return outcome(scope, expr.operand, !value, orNull);
    case "and":
      return every(...expr.operands.map((operand) => outcome(scope, operand, value, orNull)));
    case "or":
      return some(...expr.operands.map((operand) => outcome(scope, operand, value, orNull)));
    case "is-null":
      return value ? absent(scope, expr.operand) : present(scope, expr.operand);
    case "compare": {
      const truth = truthOf(expr.right);
      const op = value ? expr.op : negations[expr.op];
      if (truth === undefined) return comparison(expr.left, expr.op, expr.right);
      if (op === "IS DISTINCT FROM") return outcome(scope, expr.left, !truth, true);
      return op === "=" || op === "IS NOT DISTINCT FROM"
        ? outcome(scope, expr.left, truth, orNull && op === "=")
        : always;
    }
    case "between":
      return every(comparison(expr.operand, ">=", expr.low), comparison(expr.operand, "<=", expr.high));
    case "in":
      if (!expr.values.every(isConstant) || linearOf(expr.operand)?.addends.length === 2)
        return some(...expr.values.map((each) => comparison(expr.operand, "=", each)));
      return orNull ? always : present(scope, expr.operand);
    case "case":
      return any(
        ...expr.branches.map((branch) => all(holds(scope, branch.when), outcome(scope, branch.result, value, orNull))),
        outcome(scope, expr.otherwise, value, orNull),
      );
    case "exists":
      return value ? scope.witness(expr).facts : always;
    case "any":
      return value && !orNull ? matches(scope, expr) : always;
    case "cast":
      if (["BOOLEAN", "NULL"].includes(expr.operand.type.kind)) return outcome(scope, expr.operand, value, orNull);
      break;
    case "call":
      if (expr.name === "coalesce") return any(...expr.args.map((arg) => outcome(scope, arg, value, orNull)));
      break;
    default:
  }
  return orNull ? always : present(scope, expr);
}

/** An absent condition is true. */
export const holds = (scope: Scope, condition: Expr | undefined): Formula =>
  condition ? outcome(scope, condition, true, false) : always;

export const notTrue = (scope: Scope, condition: Expr): Formula => outcome(scope, condition, false, true);
