/** Rewrites that put part of a FROM clause into a subquery, so that the rest of the query must use new columns. */
import { present } from "../../../core/diagnostic.js";
import { and, compare, conjuncts, isNull, not, or } from "../../../core/ir/build.js";
import type { Compare, CompareOp, Expr, From, Join, Select } from "../../../core/ir/nodes.js";
import { boundBy, freeInExpr, freeInFrom, isRowwise, notPortable, type Refuse } from "./inspect.js";
import { Layer, windowCall } from "./layer.js";
import { replacer, type Substitutes, substituting } from "./replace.js";

interface Rewritten {
  readonly from: From;
  readonly substitutes: Substitutes;
}

const joinsOf = (from: From | undefined): Join[] =>
  from?.kind === "join" ? [...joinsOf(from.left), ...joinsOf(from.right), from] : [];

/** Innermost first, until none is left. */
function rewriteJoins(select: Select, rewrite: (join: Join) => Rewritten | undefined): Select {
  for (const join of joinsOf(select.from)) {
    const result = rewrite(join);
    if (!result) continue;
    const replacements = {
      ...substituting(result.substitutes),
      from: (from: From) => (from === join ? result.from : undefined),
    };
    return rewriteJoins(replacer(replacements).query(select) as Select, rewrite);
  }
  return select;
}

/** `t, LATERAL (SELECT f(t.x))` is `t` with one more column, or with more rows if `f` is `unnest`. */
function foldLateral({ type, left, right, on, span }: Join): Rewritten | undefined {
  if (type !== "inner" || right.kind !== "derived" || right.query.kind !== "select") return undefined;
  const { query } = right;
  const onTheLeft = boundBy(left);
  if (query.from || query.where || !isRowwise(query) || !freeInFrom(right).some((column) => onTheLeft.has(column)))
    return undefined;
  const layer = new Layer(right.alias);
  const inner = new Map(layer.exposeAll(left));
  right.columns.forEach((column, index) => {
    inner.set(column, layer.expose(present(query.items[index]).expr, column.name));
  });
  const from = layer.over({ from: left, span });
  if (!on) return { from, substitutes: inner };
  const filter = new Layer(right.alias);
  const substitutes = new Map([...inner].map(([column, expr]) => [column, filter.expose(expr)]));
  return { from: filter.over({ from, where: replacer(substituting(inner)).expr(on), span }), substitutes };
}

export const foldLaterals = (select: Select): Select => rewriteJoins(select, foldLateral);

const mirrored: Partial<Record<CompareOp, CompareOp>> = { "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

/** The comparison with the left table's side first, if each side reads only one table. */
function oriented(condition: Expr, join: Join): Compare | undefined {
  if (condition.kind !== "compare") return undefined;
  const avoids = (expr: Expr, side: From): boolean => !freeInExpr(expr).some((column) => boundBy(side).has(column));
  const reads = (left: Expr, right: Expr): boolean =>
    avoids(left, join.right) && avoids(right, join.left) && !avoids(left, join.left) && !avoids(right, join.right);
  const { op, left, right } = condition;
  if (reads(left, right)) return condition;
  return reads(right, left) ? { ...condition, op: mirrored[op] ?? op, left: right, right: left } : undefined;
}

/** Each right row is the nearest until the next one with its keys, so an ASOF join is a join on that stretch. */
function lowerAsOf(join: Join, refuse: Refuse): Rewritten {
  const conditions = conjuncts(join.on).map((condition) => oriented(condition, join));
  const equal = conditions.flatMap((each) => (each?.op === "=" || each?.op === "IS NOT DISTINCT FROM" ? [each] : []));
  const near = conditions.find((each) => each && mirrored[each.op]);
  if (!near || equal.length + 1 < conditions.length) {
    refuse(
      notPortable(
        join.on?.span ?? join.span,
        "On Spark, an ASOF join can have only equalities and one inequality between its two sides.",
        "Filter the tables before the join, or the result after it.",
      ),
    );
    return { from: { ...join, asof: false }, substitutes: new Map() };
  }
  const layer = new Layer(join.right.kind === "join" ? "_nearest" : join.right.alias);
  const substitutes = layer.exposeAll(join.right);
  const order = { expr: near.right, descending: near.op.startsWith("<"), nullsFirst: true };
  const next = layer.expose(
    windowCall(
      "lead",
      [near.right],
      equal.map(({ right }) => right),
      [order],
    ),
    "_next",
  );
  const beforeNext = not(compare(near.op, near.left, next));
  const on = and([...[...equal, near].map(replacer(substituting(substitutes)).expr), or([isNull(next), beforeNext])]);
  return { from: { ...join, asof: false, right: layer.over({ from: join.right, span: join.span }), on }, substitutes };
}

export const lowerAsOfJoins = (select: Select, refuse: Refuse): Select =>
  rewriteJoins(select, (join) => (join.asof ? lowerAsOf(join, refuse) : undefined));
