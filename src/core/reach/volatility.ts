/** A value that differs between runs may reach the columns that are declared plausible, and nothing else. */
import { conjuncts, outputsOf } from "../ir/build.js";
import type { Call, Column, Expr, Query } from "../ir/nodes.js";
import { childrenOf, queryOf, subexpressions } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { sameName } from "../types.js";
import type { Setting } from "./premises.js";

export interface Leak {
  readonly call: Call;
  /** The output column that it reaches. Absent when it decides which rows there are. */
  readonly column?: string;
}

export function leaksOf({ subject, lineage: { nodes } }: Setting): Leak[] {
  if (!nodes.exprs.some((expr) => expr.kind === "call" && expr.volatile)) return [];
  const definitions = new Map<Column, () => Call | undefined>();
  const firstIn = (exprs: readonly (Expr | undefined)[]): Call | undefined =>
    exprs.map((expr) => expr && sourceOf(expr)).find(Boolean);
  const outputSource = (query: Query, index: number): Call | undefined => {
    if (query.kind === "select") return firstIn([query.items[index]?.expr]);
    const branches =
      query.kind === "set" ? query.branches : query.kind === "recursive" ? [query.anchor, query.step] : [];
    return branches.map((branch) => outputSource(branch, index)).find(Boolean);
  };
  const anyOutput = (query: Query): Call | undefined =>
    outputsOf(query)
      .map((_, index) => outputSource(query, index))
      .find(Boolean);
  const sourceOf: (expr: Expr) => Call | undefined = memoized((expr) => {
    if (expr.kind === "call" && expr.volatile) return expr;
    if (expr.kind === "column") return definitions.get(expr.column)?.();
    return (
      firstIn(childrenOf(expr)) ?? (expr.kind === "scalar" || expr.kind === "any" ? anyOutput(expr.query) : undefined)
    );
  });
  for (const from of nodes.froms) {
    if (from.kind === "join") continue;
    const query = queryOf(from);
    for (const [index, column] of from.columns.entries()) {
      if (query) definitions.set(column, () => outputSource(query, index));
      if (from.kind === "values") definitions.set(column, () => firstIn(from.rows.map((row) => row[index])));
    }
  }

  const decidesRows = (query: Query): Call | undefined => {
    if (query.kind !== "select")
      return query.kind === "set" && query.op === "union" && query.all ? undefined : anyOutput(query);
    const { items, where, group, having, qualify, distinct, orderBy = [], limit, offset } = query;
    const values = items.map((item) => item.expr);
    const isCut = limit || offset || distinct?.on.length;
    return firstIn([
      ...[where, having, qualify, limit, offset],
      ...(group?.keys ?? []),
      ...(distinct ? (distinct.on.length > 0 ? distinct.on : values) : []),
      ...(isCut ? orderBy.map((each) => each.expr) : []),
      ...values.flatMap(subexpressions).filter((expr) => expr.kind === "call" && expr.name === "unnest"),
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
      const call = outputSource(query, index);
      return call && !mayVary(name) ? [{ call, column: name }] : [];
    }),
  ];
  return leaks.filter((leak, index) => leaks.findIndex(({ call }) => call === leak.call) === index);
}
