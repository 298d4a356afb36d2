/** A query as a tree in which each table reference stands once, and gives only what is read of it. */
import { present } from "../diagnostic.js";
import { memoized } from "../memo.js";
import { sameType } from "../types.js";
import { integer } from "./build.js";
import type { Column, Expr, From, Query } from "./nodes.js";
import { clausesOf, columnsAmong, makesRows, nodesOf, rewriteQuery, subexpressions } from "./walk.js";

/** A query with more FROM items, once its CTEs are copied, is too large to copy them. */
export const MOST_UNSHARED = 400;

/** How many FROM items it has once each CTE is copied for each of its readers. */
export function unsharedSize(root: Query): number {
  const sizeOf: (query: Query) => number = memoized((query) => {
    const { froms } = nodesOf(query);
    const ctes = froms.flatMap((from) => (from.kind === "cte" ? from.cte.query : []));
    const inner = new Set(ctes.flatMap((cte) => nodesOf(cte).froms));
    const own = froms.filter((from) => !inner.has(from));
    return own.reduce((sum, from) => sum + 1 + (from.kind === "cte" ? sizeOf(from.cte.query) : 0), 0);
  });
  return sizeOf(root);
}

/** The same rows from new columns. Its CTEs stay shared. */
export function withNewColumns(query: Query): Query {
  const bound = nodesOf(query).froms.flatMap((from) => (from.kind === "join" ? [] : from.columns));
  const copies = new Map(bound.map((column) => [column, { ...column }]));
  const copyOf = (column: Column): Column => copies.get(column) ?? column;
  return rewriteQuery(query, {
    expr: (expr) => (expr.kind === "column" ? { ...expr, column: copyOf(expr.column) } : expr),
    from: (from) => (from.kind === "join" ? from : { ...from, columns: from.columns.map(copyOf) }),
  });
}

/** Each reader of a CTE gets a subquery of its own, since in a self-join the two sides need different rows. */
export const unshared = (query: Query): Query =>
  rewriteQuery(query, {
    from(from): From {
      if (from.kind !== "cte" || from.cte.query.kind === "recursive") return from;
      const { alias, columns, span } = from;
      return { kind: "derived", query: withNewColumns(from.cte.query), alias, columns, span };
    },
  });

/** Whether it has as many rows without any of its columns. */
function isPrunable(query: Query): boolean {
  if (query.kind === "set") return query.op === "union" && query.all && query.branches.every(isPrunable);
  if (query.kind !== "select" || query.distinct?.on.length === 0) return false;
  const parts = query.items.flatMap(({ expr }) => subexpressions(expr));
  return !parts.some(makesRows);
}

const placeholder = { name: "_", expr: integer(1) };

function keeping(query: Query, keeps: readonly boolean[]): Query {
  const kept = <T>(items: readonly T[], otherwise: T): T[] =>
    keeps.includes(true) ? items.filter((_, at) => keeps[at]) : [otherwise];
  if (query.kind === "select") return { ...query, items: kept(query.items, placeholder) };
  if (query.kind !== "set") return query;
  const columns = kept(query.columns, { name: placeholder.name, type: placeholder.expr.type });
  return { ...query, columns, branches: query.branches.map((branch) => keeping(branch, keeps)) };
}

const isBare = (query: Query): boolean =>
  query.kind === "set" ? query.branches.every(isBare) : query.kind === "select" && query.items[0] === placeholder;

const isIdle = (expr: Expr): boolean =>
  expr.kind === "column" || (expr.kind === "cast" && sameType(expr.type, expr.operand.type) && isIdle(expr.operand));

/** A SELECT that only picks and names the columns of another, as the last of a series of CTEs does, is that other. */
export function unwrapped(query: Query): Query {
  if (query.kind !== "select" || query.from?.kind !== "derived" || query.group || query.distinct) return query;
  const { items, from } = query;
  const isPicking = clausesOf(query).length === items.length && items.every(({ expr }) => isIdle(expr));
  const inner = isPicking ? unwrapped(from.query) : undefined;
  if (inner?.kind !== "select") return query;
  const places = items.map(({ expr }) =>
    from.columns.findIndex((column) => columnsAmong(subexpressions(expr)).includes(column)),
  );
  if (places.includes(-1) || (!isPrunable(inner) && inner.items.some((_, at) => !places.includes(at)))) return query;
  return { ...inner, items: items.map(({ name }, at) => ({ name, expr: present(inner.items[places[at] ?? 0]).expr })) };
}

/** Of an `unshared` query: without the columns of subqueries that nothing reads, as those of `SELECT *` often are. */
export function pruned(query: Query): Query {
  const used = new Set(columnsAmong(nodesOf(query).exprs));
  const canLose = (inner: Query): boolean => !isBare(inner) && isPrunable(inner);
  const next = rewriteQuery(query, {
    expr: (expr) =>
      expr.kind === "exists" && canLose(expr.query) ? { ...expr, query: keeping(expr.query, []) } : expr,
    from(from) {
      if (from.kind !== "derived") return from;
      const keeps = from.columns.map((column) => used.has(column));
      if (!keeps.includes(false) || !canLose(from.query)) return from;
      const columns = from.columns.filter((column) => used.has(column));
      const shown = columns.length > 0 ? columns : [{ name: placeholder.name, type: placeholder.expr.type }];
      return { ...from, query: keeping(from.query, keeps), columns: shown };
    },
  });
  return next === query ? query : pruned(next);
}
