/**
 * The query as the solver reads it: the same rows from the same scans, with its times in plain view. It is never run.
 *
 * Only facts between times cross from a subquery to its reader. So where a subquery gives a number or a flag that is
 * made of times, such as `date_diff('day', a, b) AS age`, it is made to give the times too, and the reader to compute it.
 */
import { bindColumns, outputsOf, ref } from "../ir/build.js";
import type { Column, Cte, Expr, From, Item, Query } from "../ir/nodes.js";
import { childrenOf, mapChildren, rewriteQuery } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { isTemporal } from "../types.js";
import { isConstant, magnitudeOf } from "./constants.js";
import { linearOf } from "./linear.js";
import { groupByPeriods, labelOf, statePeriods } from "./periods.js";

/** The times that a value is computed from. It depends on nothing else, and is NULL when they all are. */
function timesOf(expr: Expr): Expr[] | undefined {
  if (isTemporal(expr.type)) return isConstant(expr) ? undefined : [expr];
  const [inner = expr] = magnitudeOf(expr);
  const label = labelOf(inner);
  const times = label ? [label.time] : linearOf(inner)?.addends.map(({ time }) => time);
  if (times) return times.every(isConstant) ? undefined : times.filter((time) => !isConstant(time));
  const isComparison = expr.kind === "between" || (expr.kind === "compare" && !expr.op.startsWith("IS"));
  if (!isComparison && expr.kind !== "and" && expr.kind !== "or" && expr.kind !== "not") return undefined;
  const operands = childrenOf(expr).filter((operand, at) => !(isComparison && at > 0 && isConstant(operand)));
  const parts = operands.map(timesOf);
  return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}

/** A subquery that also gives the times behind its columns. */
interface Widened {
  readonly query: Query;
  /** By position, for the columns that are computed from times: how to compute them from the subquery's columns. */
  readonly formulas: readonly (((columns: readonly Column[]) => Expr) | undefined)[];
}

function widen(query: Query): Widened | undefined {
  // More columns would make more groups, and more distinct rows.
  if (query.kind !== "select" || query.group || query.distinct) return undefined;
  const items: Item[] = [...query.items];
  const positionOf = (time: Expr): number => {
    const at = items.findIndex(
      ({ expr }) => expr === time || (expr.kind === "column" && time.kind === "column" && expr.column === time.column),
    );
    return at >= 0 ? at : items.push({ name: time.kind === "column" ? time.column.name : "time", expr: time }) - 1;
  };
  const formulas = query.items.map(({ expr }) => {
    const times = isTemporal(expr.type) ? undefined : timesOf(expr);
    if (!times || (expr.type.kind === "BOOLEAN" && times.length < 2)) return undefined;
    const positions = new Map(times.map((time) => [time, positionOf(time)]));
    return (columns: readonly Column[]): Expr => {
      const over = (part: Expr): Expr => {
        const column = columns[positions.get(part) ?? -1];
        return column ? ref(column, part.span) : mapChildren(part, over);
      };
      return over(expr);
    };
  });
  return formulas.some(Boolean) ? { query: { ...query, items }, formulas } : undefined;
}

export function restate(query: Query): Query {
  const widened = memoized(widen);
  const asCte = memoized((cte: Cte): Cte => ({ ...cte, query: widened(cte.query)?.query ?? cte.query }));
  const computed = new Map<Column, Expr>();

  function from(item: From): From {
    if (item.kind !== "cte" && item.kind !== "derived") return item;
    const wide = widened(item.kind === "cte" ? item.cte.query : item.query);
    if (!wide) return item;
    const columns = [...item.columns, ...bindColumns(outputsOf(wide.query).slice(item.columns.length))];
    for (const [at, column] of item.columns.entries()) {
      const formula = wide.formulas[at];
      if (formula) computed.set(column, formula(columns));
    }
    return item.kind === "cte" ? { ...item, columns, cte: asCte(item.cte) } : { ...item, columns, query: wide.query };
  }

  const expr = (node: Expr): Expr => (node.kind === "column" && computed.get(node.column)) || statePeriods(node);
  return rewriteQuery(query, { from, expr, query: groupByPeriods });
}
