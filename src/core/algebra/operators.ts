/**
 * A query as a tree of relational operators, for analyses that ask what becomes of a row. It is a view, and is never run.
 *
 * The IR keeps the clauses of a SELECT side by side, all in terms of the columns of FROM. Here they are stacked in the
 * order in which they act, so each operator but `project` and `alias` has the columns of its inputs.
 */
import { conjuncts } from "../ir/build.js";
import type { Column, Expr, From, Grouping, Join, Query, Scan, Select, SetOperation } from "../ir/nodes.js";
import { clausesOf, scansOf, subexpressions } from "../ir/walk.js";
import { memoized } from "../memo.js";

/** `exprs` are the clauses that it evaluates, with conditions split at AND. Each clause belongs to one operator. */
type Step = { readonly exprs: readonly Expr[] } & (
  | { readonly kind: "filter" | "project" | "sort" | "limit" }
  | { readonly kind: "scan"; readonly scan: Scan }
  | { readonly kind: "join"; readonly join: Join }
  | { readonly kind: "set"; readonly op: SetOperation["op"] }
  /** With its HAVING, as a window is with its QUALIFY. The calls themselves stay in the expressions that use them. */
  | { readonly kind: "aggregate"; readonly group: Grouping }
  /** A plain DISTINCT has no `exprs`. */
  | { readonly kind: "window" | "distinct" }
  /** A CTE or a subquery in FROM, whose reader knows its outputs as these columns. */
  | { readonly kind: "alias"; readonly columns: readonly Column[] }
  /** VALUES, a generator, recursion or SQL kept as text: nothing is known of how its rows come about. */
  | { readonly kind: "opaque" }
);

export type Operator = Step & { readonly inputs: readonly Operator[] };

function stepsOf(select: Select): Step[] {
  const { items, where, group, having, qualify, distinct, orderBy, limit, offset } = select;
  const hasWindows = clausesOf(select)
    .flatMap(subexpressions)
    .some(({ kind }) => kind === "window");
  const steps: (Step | undefined)[] = [
    where && { kind: "filter", exprs: conjuncts(where) },
    group && { kind: "aggregate", group, exprs: [...group.keys, ...conjuncts(having)] },
    hasWindows || qualify ? { kind: "window", exprs: conjuncts(qualify) } : undefined,
    orderBy && { kind: "sort", exprs: orderBy.map(({ expr }) => expr) },
    distinct && { kind: "distinct", exprs: distinct.on },
    (limit ?? offset) && { kind: "limit", exprs: [limit ?? [], offset ?? []].flat() },
    { kind: "project", exprs: items.map(({ expr }) => expr) },
  ];
  return steps.filter((step) => step !== undefined);
}

/** The readers of a CTE share its operators. A subquery in an expression is a tree of its own. */
export function operatorsOf(root: Query): Operator {
  function ofFrom(from: From | undefined): Operator {
    switch (from?.kind) {
      case "scan":
        return { kind: "scan", scan: from, exprs: [], inputs: [] };
      case "join":
        return { kind: "join", join: from, exprs: conjuncts(from.on), inputs: [from.left, from.right].map(ofFrom) };
      case "cte":
      case "derived": {
        const input = ofQuery(from.kind === "cte" ? from.cte.query : from.query);
        return { kind: "alias", columns: from.columns, exprs: [], inputs: [input] };
      }
      default: {
        const exprs = from?.kind === "values" ? from.rows.flat() : from?.kind === "generator" ? from.args : [];
        return { kind: "opaque", exprs, inputs: [] };
      }
    }
  }
  const ofQuery: (query: Query) => Operator = memoized((query) => {
    if (query.kind === "set") return { kind: "set", op: query.op, exprs: [], inputs: query.branches.map(ofQuery) };
    if (query.kind !== "select") return { kind: "opaque", exprs: [], inputs: scansOf(query).map(ofFrom) };
    return stepsOf(query).reduce((input: Operator, step) => ({ ...step, inputs: [input] }), ofFrom(query.from));
  });
  return ofQuery(root);
}

export interface Side {
  readonly name: "left" | "right";
  /** A row of it that matches nothing still gives a row. */
  readonly isPreserved: boolean;
  /** Every row of the join holds the values of one of its rows: they are never padded with NULL, or left out. */
  readonly isPresent: boolean;
}

export const sidesOf = ({ type }: Join): readonly [Side, Side] => [
  { name: "left", isPreserved: ["left", "full", "anti"].includes(type), isPresent: !["right", "full"].includes(type) },
  { name: "right", isPreserved: ["right", "full"].includes(type), isPresent: ["inner", "right"].includes(type) },
];

/** It gives a row even when it is given none. */
export const isGlobal = (group: Grouping | undefined): boolean =>
  group !== undefined && (group.sets ?? [group.keys]).some((keys) => keys.length === 0);
