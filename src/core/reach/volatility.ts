/** A value that differs between runs may reach the columns that are declared plausible, and nothing else. */

import { valuesOf } from "../algebra/lineage.js";
import { conjuncts, outputsOf } from "../ir/build.js";
import type { Call, Expr, Query } from "../ir/nodes.js";
import { makesRows, subexpressions } from "../ir/walk.js";
import { sameName } from "../types.js";
import type { Setting } from "./premises.js";

export interface Leak {
  readonly call: Call;
  /** The output column that it reaches. Absent when it decides which rows there are. */
  readonly column?: string;
}

const isVolatile = (expr: Expr): expr is Call => expr.kind === "call" && expr.volatile === true;

export function leaksOf({ subject, lineage: { nodes, originsOf } }: Setting): Leak[] {
  if (!nodes.exprs.some(isVolatile)) return [];
  const firstIn = (exprs: readonly (Expr | undefined)[]): Call | undefined =>
    originsOf(exprs.filter((expr) => expr !== undefined)).find(isVolatile);

  const decidesRows = (query: Query): Call | undefined => {
    if (query.kind !== "select")
      return query.kind === "set" && query.op === "union" && query.all ? undefined : firstIn(valuesOf(query));
    const { items, where, group, having, qualify, distinct, orderBy = [], limit, offset } = query;
    const values = items.map((item) => item.expr);
    const isCut = limit || offset || distinct?.on.length;
    return firstIn([
      ...[where, having, qualify, limit, offset],
      ...(group?.keys ?? []),
      ...(distinct ? (distinct.on.length > 0 ? distinct.on : values) : []),
      ...(isCut ? orderBy.map((each) => each.expr) : []),
      ...values.flatMap(subexpressions).filter(makesRows),
    ]);
  };
  const inClauses = [
    ...nodes.queries.map(decidesRows),
    ...nodes.froms.map((from) =>
      firstIn(from.kind === "join" ? conjuncts(from.on) : from.kind === "generator" ? from.args : []),
    ),
  ];
  const { clock, assumptions, query } = subject;
  const mayVary = (name: string): boolean =>
    assumptions.plausibleColumns.some((column) => sameName(column, name)) && !sameName(name, clock?.column ?? "");
  const leaks: Leak[] = [
    ...inClauses.flatMap((call) => (call ? [{ call }] : [])),
    ...outputsOf(query).flatMap(({ name }, index) => {
      const call = firstIn(valuesOf(query, index));
      return call && !mayVary(name) ? [{ call, column: name }] : [];
    }),
  ];
  return leaks.filter((leak, index) => leaks.findIndex(({ call }) => call === leak.call) === index);
}
