/**
 * Runs a correlated query once for all values of its outer columns, by joining it to a table of those values: the
 * domain. The result has the query's columns, then the values that each row belongs to.
 * See Neumann and Kemper, "Unnesting Arbitrary Queries" (2015).
 */
import { present } from "../../../core/diagnostic.js";
import {
  and,
  bindColumns,
  boolean,
  call,
  compare,
  conjuncts,
  derived,
  isNull,
  not,
  outputsOf,
  ref,
  selectAll,
} from "../../../core/ir/build.js";
import type { Column, Derived, Expr, From, FromItem, Join, Query, Select } from "../../../core/ir/nodes.js";
import { freeColumns, mapChildren, mapClauses } from "../../../core/ir/walk.js";
import { freeInFrom, isLimited } from "./inspect.js";
import { Layer } from "./layer.js";
import { limitByNumbering } from "./limit.js";
import { replacer, substituting } from "./replace.js";

export interface Domain {
  /** The outer columns. */
  readonly columns: readonly Column[];
  /** A new reference to the table of their distinct values. */
  table(): FromItem;
}

/** Rows, and what stands for each outer column in them. */
export interface Placed {
  readonly from: From;
  readonly values: readonly Expr[];
}

export const sameValues = (left: readonly Expr[], right: readonly Expr[]): Expr[] =>
  left.map((value, index) => compare("IS NOT DISTINCT FROM", value, present(right[index])));

export const joined = (type: Join["type"], left: From, right: From, conditions: readonly Expr[]): Join => ({
  kind: "join",
  type,
  asof: false,
  left,
  right,
  on: conditions.length > 0 ? and(conditions) : undefined,
  span: right.span,
});

const dependsOn = (free: Iterable<Column>, domain: Domain): boolean =>
  [...free].some((column) => domain.columns.includes(column));

const inTermsOf = (values: readonly Expr[], domain: Domain): ((expr: Expr) => Expr) =>
  replacer(substituting(new Map(domain.columns.map((column, index) => [column, present(values[index])])))).expr;

/** Expressions know its old columns by identity, so they stay. */
function widened(item: Derived, domain: Domain): Placed {
  const query = forEachValue(item.query, domain);
  const added = bindColumns([...item.columns, ...outputsOf(query).slice(item.columns.length)]).slice(
    item.columns.length,
  );
  return { from: { ...item, query, columns: [...item.columns, ...added] }, values: added.map((column) => ref(column)) };
}

export function placeRows(from: From | undefined, domain: Domain): Placed {
  if (from && domain.columns.length === 0) return { from, values: [] };
  if (!from || !dependsOn(freeInFrom(from), domain)) {
    const table = domain.table();
    return {
      from: from ? joined("inner", from, table, []) : table,
      values: table.columns.map((column) => ref(column)),
    };
  }
  if (from.kind !== "join") return widened(from as Derived, domain);
  const left = placeRows(from.left, domain);
  const keepsRight = from.type === "right" || from.type === "full";
  const right = keepsRight || dependsOn(freeInFrom(from.right), domain) ? placeRows(from.right, domain) : undefined;
  const on = [
    ...conjuncts(from.on).map(inTermsOf(left.values, domain)),
    ...(right ? sameValues(left.values, right.values) : []),
  ];
  const either = (value: Expr, index: number): Expr =>
    call("coalesce", [value, present(right?.values[index])], value.type);
  return {
    from: joined(from.type, left.from, right?.from ?? from.right, on),
    values: keepsRight ? left.values.map(either) : left.values,
  };
}

const withValues = (select: Select, values: readonly Expr[]): Select => ({
  ...select,
  items: [...select.items, ...values.map((expr, index) => ({ name: `_outer${index}`, expr }))],
});

/** Changes the aggregates or window functions of one query, not those of its subqueries. */
function mapOwn(select: Select, change: (expr: Expr) => Expr): Select {
  const done = new Map<Expr, Expr>();
  const map = (expr: Expr): Expr => {
    if (!done.has(expr)) done.set(expr, change(mapChildren(expr, map)));
    return present(done.get(expr));
  };
  return mapClauses(select, map);
}

/** An aggregate without keys has a row even for a value that matches nothing, so the domain is on the outer side. */
function totalsForEachValue(select: Select, domain: Domain): Select {
  const { from, where, span } = select;
  const layer = new Layer("_matches");
  const isMatch = not(isNull(layer.expose(boolean(true), "_found")));
  const raised = mapClauses({ ...select, where: undefined }, layer.raising(from));
  const matches = widened(layer.over({ from, where, span }), domain);
  const table = domain.table();
  const keys = table.columns.map((column) => ref(column));
  const filtered = mapOwn(mapClauses(raised, inTermsOf(keys, domain)), (expr) =>
    expr.kind === "aggregate" ? { ...expr, filter: and([isMatch, ...conjuncts(expr.filter)]) } : expr,
  );
  return withValues(
    { ...filtered, from: joined("left", table, matches.from, sameValues(keys, matches.values)), group: { keys } },
    keys,
  );
}

/** Keeps ORDER BY and LIMIT, which then apply across all values. */
function unlimitedForEachValue(select: Select, domain: Domain): Select {
  if (select.group?.keys.length === 0) return totalsForEachValue(select, domain);
  const { from, values } = placeRows(select.from, domain);
  const placed = mapOwn(mapClauses(select, inTermsOf(values, domain)), (expr) =>
    expr.kind === "window" ? { ...expr, partitionBy: [...values, ...expr.partitionBy] } : expr,
  );
  const { keys = [], sets } = placed.group ?? {};
  const group = placed.group && {
    keys: [...keys, ...values],
    sets: sets?.map((set) => [...set, ...values.map((_, index) => keys.length + index)]),
  };
  return withValues({ ...placed, from, group }, values);
}

export function forEachValue(query: Query, domain: Domain): Query {
  if (domain.columns.length === 0) return query;
  if (!dependsOn(freeColumns(query), domain)) return unlimitedForEachValue(selectAll(derived(query, "_rows")), domain);
  if (query.kind === "set") {
    const branches = query.branches.map((branch) => forEachValue(branch, domain));
    return {
      ...query,
      branches,
      columns: [...query.columns, ...outputsOf(present(branches[0])).slice(query.columns.length)],
    };
  }
  const placed = unlimitedForEachValue(query as Select, domain);
  const valuesOf = ({ items }: Select): Expr[] => items.slice(-domain.columns.length).map(({ expr }) => expr);
  return { ...(isLimited(placed) ? limitByNumbering(placed, valuesOf) : placed), orderBy: undefined };
}
