/**
 * Spark finds a GROUP BY key in the select list by comparing expressions, which fails once they are translated, and
 * it takes no correlated subquery there. So all but the simplest aggregations get a query of their own.
 */
import { present } from "../../../core/diagnostic.js";
import { call, cast, integer, nullOf, outputsOf, unionAll } from "../../../core/ir/build.js";
import type { Aggregate, Expr, Query, Select } from "../../../core/ir/nodes.js";
import { childrenOf, mapClauses } from "../../../core/ir/walk.js";
import { types } from "../../../core/types.js";
import { sortsAlike } from "../values/keys.js";
import {
  boundBy,
  freeInExpr,
  holds,
  isCall,
  isSubquery,
  isUnnest,
  isWindow,
  lateClauses,
  signature,
} from "./inspect.js";
import { computeFirst, Layer } from "./layer.js";
import { replacer } from "./replace.js";

export const aggregate = (name: string, args: readonly Expr[], type: Expr["type"]): Aggregate => ({
  kind: "aggregate",
  name,
  args,
  distinct: false,
  orderBy: [],
  type,
  span: (args[0] ?? integer(0)).span,
});

export const countRows = aggregate("count", [], types.BIGINT);

const isGrouping = (expr: Expr): boolean => isCall(expr, "grouping") || isCall(expr, "grouping_id");

/** The select, if Spark runs it as it is. A computed key is then the very item that shows it, and is printed as its position. */
function asItIs(select: Select, keys: readonly Expr[]): Select | undefined {
  const computed = new Set(keys.filter(({ kind }) => kind !== "column").map(signature));
  const hasKey = (expr: Expr): boolean =>
    expr.kind !== "aggregate" && (computed.has(signature(expr)) || childrenOf(expr).some(hasKey));
  const itemLike = (expr: Expr): Expr | undefined =>
    select.items.find((item) => signature(item.expr) === signature(expr))?.expr;
  const shownKeys = keys.map((key): Expr | undefined => (key.kind === "column" ? key : itemLike(key)));
  const orderBy = select.orderBy?.map((ordering) => ({ ...ordering, expr: itemLike(ordering.expr) ?? ordering.expr }));
  const late = lateClauses(select);
  const isPlain =
    !select.qualify &&
    !select.distinct &&
    !holds([...late, ...keys], (expr) => isWindow(expr) || isSubquery(expr) || isUnnest(expr) || isGrouping(expr)) &&
    (keys.length > 0 ||
      holds(
        select.items.map(({ expr }) => expr),
        ({ kind }) => kind === "aggregate",
      )) &&
    shownKeys.every((key) => key !== undefined && key.kind !== "literal") &&
    select.items.every(({ expr }) => shownKeys.some((key) => key === expr) || !hasKey(expr)) &&
    !(
      select.having &&
      (computed.size > 0 ||
        holds([select.having], (expr) => expr.kind === "call" && holds(expr.args, ({ kind }) => kind === "lambda")))
    ) &&
    (orderBy ?? []).every(({ expr }) => itemLike(expr) && sortsAlike(expr.type));
  return isPlain ? { ...select, group: { keys: shownKeys.map((key) => present(key)) }, orderBy } : undefined;
}

/** The inner query gives the keys and the aggregates, and HAVING becomes the WHERE of the outer one. */
function aggregateFirst(select: Select, keys: readonly Expr[]): Select {
  const { from, where, group, having, span } = select;
  const local = boundBy(from);
  const isKey = new Set(keys.map(signature));
  // An aggregate in a subquery is this query's when all of its columns are.
  const isOurs = (expr: Expr): boolean => {
    const columns = freeInExpr(expr);
    return columns.length > 0 && columns.every((column) => local.has(column));
  };
  const layer = new Layer("_groups");
  const raise = replacer({
    expr(expr, inSubquery) {
      if (expr.kind === "literal") return expr;
      if (isGrouping(expr) && !inSubquery)
        return groupingBits(
          expr,
          (key) => layer.expose(call("spark:grouping", [key], types.TINYINT)),
          group?.sets !== undefined,
        );
      const isInner = isKey.has(signature(expr)) || (expr.kind === "aggregate" && (!inSubquery || isOurs(expr)));
      return isInner ? layer.expose(expr) : undefined;
    },
  }).expr;
  const outer = mapClauses({ ...select, where: having, group: undefined, having: undefined }, raise);
  if (keys.length === 0 || group?.sets) layer.expose(countRows);
  const groups = layer.over({ from, where, group, span });
  return { ...outer, from: { ...groups, query: withTotals(plainKeys(groups.query as Select, keys)) } };
}

/** One bit for each argument, the first one highest. */
function groupingBits(expr: Expr, bit: (key: Expr) => Expr, hasSets: boolean): Expr {
  const twice = (value: Expr): Expr => call("*", [value, cast(integer(2), expr.type)], expr.type);
  const bits = hasSets ? childrenOf(expr).map((key) => cast(bit(key), expr.type)) : [cast(integer(0), expr.type)];
  return bits.reduce((high, low) => call("+", [twice(high), low], expr.type));
}

function plainKeys(select: Select, keys: readonly Expr[]): Select {
  const computed = new Set(keys.filter(({ kind }) => kind !== "column").map(signature));
  return computed.size === 0
    ? select
    : computeFirst(
        select,
        "_keyed",
        (expr) => computed.has(signature(expr)) && (expr.kind !== "literal" || keys.includes(expr)),
      );
}

/** Over no rows, Spark leaves out the row of the empty grouping set. An aggregate without keys always has one. */
function withTotals(select: Select): Query {
  const { keys = [], sets } = select.group ?? {};
  if (!sets) return select;
  const branch = (chosen: readonly (readonly number[])[]): Select => {
    const used = [...new Set(chosen.flat())];
    const isUsed = (key: Expr): boolean => used.some((at) => signature(present(keys[at])) === signature(key));
    const items = select.items.map(({ name, expr }) => {
      const key = expr.kind === "call" ? present(expr.args[0]) : expr;
      if (expr.kind === "aggregate" || isUsed(key)) return { name, expr };
      return { name, expr: key === expr ? nullOf(expr.type) : cast(integer(1), expr.type) };
    });
    const renumbered = chosen.map((set) => set.map((at) => used.indexOf(at)));
    return {
      ...select,
      items,
      group: { keys: used.map((at) => present(keys[at])), sets: used.length > 0 ? renumbered : undefined },
    };
  };
  const keyed = sets.filter((set) => set.length > 0);
  const branches = [
    ...(keyed.length > 0 ? [branch(keyed)] : []),
    ...sets.filter((set) => set.length === 0).map(() => branch([])),
  ];
  return branches.length === 1 ? present(branches[0]) : unionAll(branches, outputsOf(select), select.span);
}

export function separateAggregation(select: Select): Select {
  if (!select.group) return select;
  const { keys, sets } = select.group;
  return (sets ? undefined : asItIs(select, keys)) ?? aggregateFirst(select, keys);
}
