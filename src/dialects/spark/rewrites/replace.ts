import type { Column, Expr, From, Query } from "../../../core/ir/nodes.js";
import { mapChildren, mapClauses } from "../../../core/ir/walk.js";

/** Each gives a node's replacement, or nothing to have its children looked at. */
export interface Replacements {
  expr(expr: Expr, inSubquery: boolean): Expr | undefined;
  from?(from: From): From | undefined;
}

export interface Replacer {
  expr(expr: Expr): Expr;
  from(from: From): From;
  query(query: Query): Query;
}

/** Replaces from the top down, so the largest match wins. It leaves CTEs alone, since they refer to nothing outside. */
export function replacer(replacements: Replacements, inSubquery = false): Replacer {
  const done = new Map<Expr, Expr>();
  let nested: Replacer | undefined;
  const subquery = (node: Query): Query => {
    nested ??= inSubquery ? self : replacer(replacements, true);
    return nested.query(node);
  };
  const expr = (node: Expr): Expr => {
    const result = done.get(node) ?? replacements.expr(node, inSubquery) ?? mapChildren(node, expr, subquery);
    done.set(node, result);
    return result;
  };

  function from(node: From): From {
    const replacement = replacements.from?.(node);
    if (replacement) return replacement;
    if (node.kind === "join")
      return { ...node, left: from(node.left), right: from(node.right), on: node.on && expr(node.on) };
    if (node.kind === "derived") return { ...node, query: query(node.query) };
    if (node.kind === "values") return { ...node, rows: node.rows.map((row) => row.map(expr)) };
    return node.kind === "generator" ? { ...node, args: node.args.map(expr) } : node;
  }

  function query(node: Query): Query {
    if (node.kind === "select") return mapClauses({ ...node, from: node.from && from(node.from) }, expr);
    return node.kind === "set" ? { ...node, branches: node.branches.map(query) } : node;
  }

  const self = { expr, from, query };
  return self;
}

export type Substitutes = ReadonlyMap<Column, Expr>;

export const substituting = (substitutes: Substitutes): Replacements => ({
  expr(expr) {
    const substitute = expr.kind === "column" ? substitutes.get(expr.column) : undefined;
    return substitute && { ...substitute, span: expr.span };
  },
});
