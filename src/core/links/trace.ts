/**
 * Follows a change in each table reference up to the result. All other references are taken to stand still, so a
 * change in several is a series of such changes. The query must be `unshared`.
 */
import { type Side, sidesOf } from "../algebra/operators.js";
import { bindColumns, call, conjuncts, nullOf, outputsOf, ref, selectAll } from "../ir/build.js";
import type { AnySubquery, Column, Expr, From, Join, Query, Scan, Select, Subquery } from "../ir/nodes.js";
import { clausesOf, scansOf, subexpressions } from "../ir/walk.js";
import type { Clause } from "../reach/clause.js";
import { type Binding, bound, following, knownValue, type Value } from "./bindings.js";
import {
  comparisonsIn,
  factsOf,
  fullKeysOf,
  isChosenFrom,
  isOp,
  mentions,
  presentItems,
  SAME,
  standsAlone,
} from "./joins.js";
import type { Barrier, Rules } from "./keys.js";
import {
  barriersOf,
  columnsIn,
  comparesAlike,
  crosses,
  fitsSet,
  isKey,
  keyAt,
  sameKey,
  withoutIdleCast,
} from "./keys.js";

/** One way in which a change of `scan` shows. A reference may have several, and then a change takes them all. */
export interface Trace {
  readonly scan: Scan;
  /** Those on columns of an enclosing query say for which of its rows this one can change. */
  readonly bindings: readonly Binding[];
  /** It holds only while none of these is NULL. */
  readonly unlessNull: readonly Value[];
  /** It has crossed a barrier, so that its bindings name a group of rows and none can be spared. */
  readonly isGrouped: boolean;
  /** Where the last binding was lost. */
  readonly lostAt?: Clause | undefined;
}

const past = (trace: Trace, bindings: readonly Binding[], clause: Clause): Trace => ({
  ...trace,
  bindings,
  lostAt: trace.lostAt ?? (bindings.length === 0 ? clause : undefined),
});

const lost = (scans: readonly Scan[], lostAt: Clause): Trace[] =>
  scans.map((scan) => ({ scan, bindings: [], unlessNull: [], isGrouped: false, lostAt }));

const outside = (bindings: readonly Binding[], from: From | undefined): Binding[] =>
  bindings.filter(({ expr }) => !mentions(expr, from));

/** A lookup reads a table as it is now, so it cannot be the one that has changed. */
function spread({ scan, bindings }: Trace, conditions: readonly Expr[], froms: readonly From[], rules: Rules) {
  if (bindings.length === 0) return bindings;
  const items = froms
    .flatMap(presentItems)
    .filter((item) => standsAlone(item) && !scansOf(selectAll(item)).includes(scan));
  return following(bindings, [...conditions, ...froms.flatMap(factsOf)], items, rules);
}

function throughFull(trace: Trace, join: Join, side: Side, rules: Rules): Binding[] {
  return fullKeysOf(join, rules).flatMap((key) => {
    const value = knownValue(key[side.name], trace.bindings);
    const orders = [
      [key.left, key.right],
      [key.right, key.left],
    ];
    return value
      ? orders.map((args): Binding => ({ expr: call("coalesce", args, key.left.type), op: SAME, value }))
      : [];
  });
}

function throughJoin(trace: Trace, join: Join, at: 0 | 1, rules: Rules): Trace {
  const [side, other] = [sidesOf(join)[at], sidesOf(join)[at === 0 ? 1 : 0]];
  const clause = {
    span: join.on?.span ?? join.span,
    says: "no equality leads from it to the rows that the join keeps",
  };
  if (join.type === "full" || (join.asof && join.type === "right")) {
    const keys = join.type === "full" ? throughFull(trace, join, side, rules) : [];
    return past(trace, [...outside(trace.bindings, join), ...keys], clause);
  }
  if (side.isPresent && !isChosenFrom(join, side)) return trace;
  // A row here decides whether another is padded, kept or chosen, and that row does not show this one's values.
  const reached = spread(trace, conjuncts(join.on), [join[side.name], join[other.name]], rules);
  return past(trace, outside(reached, join[side.name]), clause);
}

/** `x op (SELECT ...)` keeps the same rows as `x op ANY (SELECT ...)`. */
function asAny(condition: Expr): AnySubquery | undefined {
  if (condition.kind === "any") return condition;
  const found = comparisonsIn([condition]).find(({ op, right }) => op !== SAME && right.kind === "scalar");
  if (condition.kind !== "compare" || found?.right.kind !== "scalar") return undefined;
  return { ...condition, kind: "any", op: found.op, operand: found.left, query: found.right.query };
}

/** With `filters`, the subquery is a whole condition, to which NULL and false are the same. */
function throughSubquery(subquery: Subquery | AnySubquery, filters: boolean, rules: Rules): Trace[] {
  const outputs = bindColumns(outputsOf(subquery.query));
  const clause = { span: subquery.span, says: "every row of the outer query reads this subquery" };
  return tracesOf(subquery.query, outputs, rules).flatMap((trace) => {
    const outer = trace.bindings.filter(({ expr }) => !columnsIn(expr).some((column) => outputs.includes(column)));
    const [shown] = outputs;
    const value = shown && knownValue(ref(shown), trace.bindings);
    if (subquery.kind !== "any" || !isOp(subquery.op) || !value) return past(trace, outer, clause);
    const operand = withoutIdleCast(subquery.operand);
    if (!isKey(operand, rules) || !comparesAlike(operand.type, shown.type) || columnsIn(operand).length === 0)
      return past(trace, outer, clause);
    const matching = bound(operand, subquery.op, value);
    if (filters || outer.length > 0) return { ...trace, bindings: filters ? [...outer, ...matching] : outer };
    // A NULL in the subquery turns every false into NULL, and a NULL operand tells whether the subquery is empty.
    return [
      { ...trace, bindings: matching, unlessNull: [...trace.unlessNull, value] },
      { ...trace, bindings: bound(operand, "=", { expr: nullOf(operand.type), lookups: [] }) },
    ];
  });
}

const inValue = (expr: Expr, rules: Rules): Trace[] =>
  subexpressions(expr).flatMap((part) => ("query" in part ? throughSubquery(part, false, rules) : []));

const inCondition = (condition: Expr | undefined, rules: Rules): Trace[] =>
  conjuncts(condition).flatMap((each) => {
    const any = asAny(each);
    return any ? [...throughSubquery(any, true, rules), ...inValue(any.operand, rules)] : inValue(each, rules);
  });

function inFrom(from: From | undefined, rules: Rules): Trace[] {
  if (!from) return [];
  switch (from.kind) {
    case "scan": {
      const keys = from.columns.map((column) => ref(column)).filter((key) => isKey(key, rules));
      const bindings = keys.map((expr): Binding => ({ expr, op: SAME, value: { expr, lookups: [] } }));
      return [{ scan: from, bindings, unlessNull: [], isGrouped: false }];
    }
    case "derived":
      return tracesOf(from.query, from.columns, rules);
    case "join":
      return [
        ...inFrom(from.left, rules).map((trace) => throughJoin(trace, from, 0, rules)),
        ...inFrom(from.right, rules).map((trace) => throughJoin(trace, from, 1, rules)),
        ...inCondition(from.on, rules).map((trace) => throughJoin(trace, from, from.type === "right" ? 0 : 1, rules)),
      ];
    default: {
      const says = from.kind === "cte" ? "it is recursive" : "a subquery makes the rows of a table";
      return lost(scansOf(selectAll(from)), { span: from.span, says });
    }
  }
}

function throughBarrier(trace: Trace, barrier: Barrier, { from }: Select, rules: Rules): Trace {
  const keys = barrier.keys.map(withoutIdleCast).flatMap((key) => {
    const value = isKey(key, rules) ? knownValue(key, trace.bindings) : undefined;
    return value ? bound(key, "=", value).slice(0, 1) : [];
  });
  const kept = trace.bindings.filter(({ expr }) => !mentions(expr, from) || crosses(expr, barrier));
  return past({ ...trace, isGrouped: true }, [...keys, ...kept], barrier);
}

function inClauses(select: Select, rules: Rules): Trace[] {
  const { where, having, group, span } = select;
  const later = [
    ...inCondition(having, rules),
    ...clausesOf({ ...select, where: undefined, having: undefined }).flatMap((clause) => inValue(clause, rules)),
  ];
  // There a subquery may read a key that its grouping set has replaced with NULL.
  const clause = { span, says: "a subquery stands among grouping sets" };
  return [...inCondition(where, rules), ...(group?.sets ? later.map((trace) => past(trace, [], clause)) : later)];
}

function inSelect(select: Select, outputs: readonly Column[], rules: Rules): Trace[] {
  const { from, where, span } = select;
  const barriers = barriersOf(select);
  const keys = outputs.map((_, at) => keyAt(select, barriers, at, rules));
  const clause = { span, says: "the result shows none of the keys by which its rows could be found" };
  return [...inFrom(from, rules), ...inClauses(select, rules)].map((below) => {
    const filtered = { ...below, bindings: spread(below, conjuncts(where), from ? [from] : [], rules) };
    const trace = barriers.reduce((each: Trace, barrier) => throughBarrier(each, barrier, select, rules), filtered);
    const shown = outputs.flatMap((column, at): Binding[] => {
      const key = keys[at];
      if (!key || !comparesAlike(key.type, column.type)) return [];
      const value = knownValue(key, trace.bindings);
      const own = value ? bound(key, "=", value).slice(0, 1) : trace.bindings.filter(({ expr }) => sameKey(expr, key));
      return own.map((binding) => ({ ...binding, expr: ref(column) }));
    });
    return past(trace, [...outside(trace.bindings, from), ...shown], clause);
  });
}

/** `outputs` are the columns by which the bindings name those of the result. */
export function tracesOf(query: Query, outputs: readonly Column[], rules: Rules): Trace[] {
  if (query.kind === "select") return inSelect(query, outputs, rules);
  if (query.kind !== "set") return lost(scansOf(query), { span: query.span, says: "it is recursive" });
  const clause = { span: query.span, says: "the branches of a set operation compare text in different ways" };
  return query.branches.flatMap((branch) => {
    const unfit = outputs.filter((_, at) => !fitsSet(query, branch, at));
    const fits = ({ expr }: Binding): boolean => !columnsIn(expr).some((column) => unfit.includes(column));
    return tracesOf(branch, outputs, rules).map((trace) => past(trace, trace.bindings.filter(fits), clause));
  });
}
