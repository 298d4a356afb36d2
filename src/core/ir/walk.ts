/** Traversal of the IR. What is unchanged keeps its identity, and what is shared stays shared. */
import { memoized } from "../memo.js";
import type { Column, Cte, Expr, FrameEdge, From, FromItem, Ordering, Query, Scan, Select } from "./nodes.js";

/** What to put in place of a node's children. */
export interface Mapper {
  expr(expr: Expr): Expr;
  query(query: Query): Query;
}

function patch<T extends object>(node: T, changes: Partial<T>): T {
  for (const key in changes) if (changes[key] !== node[key]) return { ...node, ...changes };
  return node;
}

function each<T>(items: readonly T[], map: (item: T) => T): readonly T[] {
  const mapped = items.map((item) => map(item));
  return mapped.every((item, index) => item === items[index]) ? items : mapped;
}

const eachOrdering = (orderings: readonly Ordering[], map: Mapper["expr"]): readonly Ordering[] =>
  each(orderings, (ordering) => patch(ordering, { expr: map(ordering.expr) }));

const mapEdge = (edge: FrameEdge, map: Mapper["expr"]): FrameEdge =>
  "offset" in edge ? patch(edge, { offset: map(edge.offset) }) : edge;

/** One level: the expression with each direct operand, and its subquery, mapped. */
export function mapChildren(node: Expr, expr: Mapper["expr"], query: Mapper["query"] = (same) => same): Expr {
  switch (node.kind) {
    case "literal":
    case "column":
      return node;
    case "call":
      return patch(node, { args: each(node.args, expr) });
    case "cast":
    case "not":
    case "is-null":
      return patch(node, { operand: expr(node.operand) });
    case "compare":
      return patch(node, { left: expr(node.left), right: expr(node.right) });
    case "between":
      return patch(node, { operand: expr(node.operand), low: expr(node.low), high: expr(node.high) });
    case "in":
      return patch(node, { operand: expr(node.operand), values: each(node.values, expr) });
    case "and":
    case "or":
      return patch(node, { operands: each(node.operands, expr) });
    case "case":
      return patch(node, {
        branches: each(node.branches, (branch) =>
          patch(branch, { when: expr(branch.when), result: expr(branch.result) }),
        ),
        otherwise: expr(node.otherwise),
      });
    case "lambda":
      return patch(node, { body: expr(node.body) });
    case "aggregate":
    case "window": {
      const { args, filter, orderBy } = node;
      const common = { args: each(args, expr), filter: filter && expr(filter), orderBy: eachOrdering(orderBy, expr) };
      if (node.kind === "aggregate") return patch(node, common);
      const { frame } = node;
      return patch(node, {
        ...common,
        partitionBy: each(node.partitionBy, expr),
        windowOrder: eachOrdering(node.windowOrder, expr),
        frame: frame && patch(frame, { start: mapEdge(frame.start, expr), end: mapEdge(frame.end, expr) }),
      });
    }
    case "scalar":
    case "exists":
      return patch(node, { query: query(node.query) });
    case "any":
      return patch(node, { operand: expr(node.operand), query: query(node.query) });
  }
}

/** The direct operands, without those inside a subquery. */
export function childrenOf(node: Expr): Expr[] {
  const children: Expr[] = [];
  mapChildren(node, (child) => {
    children.push(child);
    return child;
  });
  return children;
}

/** The expression and all below it, outermost first, without those inside a subquery. */
export function subexpressions(node: Expr): Expr[] {
  const found: Expr[] = [];
  const visit = (each: Expr): Expr => {
    found.push(each);
    return mapChildren(each, visit);
  };
  visit(node);
  return found;
}

/** The column of each expression that is a plain reference. */
export const columnsAmong = (exprs: readonly Expr[]): Column[] =>
  exprs.flatMap((expr) => (expr.kind === "column" ? expr.column : []));

/** Maps the root expression of every clause but FROM. */
export function mapClauses(select: Select, expr: Mapper["expr"]): Select {
  const { where, group, having, qualify, distinct, orderBy, limit, offset } = select;
  return patch(select, {
    items: each(select.items, (item) => patch(item, { expr: expr(item.expr) })),
    where: where && expr(where),
    group: group && patch(group, { keys: each(group.keys, expr) }),
    having: having && expr(having),
    qualify: qualify && expr(qualify),
    distinct: distinct && patch(distinct, { on: each(distinct.on, expr) }),
    orderBy: orderBy && eachOrdering(orderBy, expr),
    limit: limit && expr(limit),
    offset: offset && expr(offset),
  });
}

/** The root expression of every clause but FROM. */
export function clausesOf(select: Select): Expr[] {
  const clauses: Expr[] = [];
  mapClauses(select, (expr) => {
    clauses.push(expr);
    return expr;
  });
  return clauses;
}

/** Each is given a node whose children are already rewritten. */
export interface Rewrite {
  readonly expr?: (expr: Expr) => Expr;
  readonly from?: (from: From) => From;
  readonly query?: (query: Query) => Query;
}

/** Applies a rewrite bottom-up, through subqueries and CTEs, once to each node. */
export function rewriter(rewrite: Rewrite): Mapper {
  const expr: Mapper["expr"] = memoized((node) => {
    const inner = mapChildren(node, expr, query);
    return rewrite.expr?.(inner) ?? inner;
  });
  const cte = memoized((node: Cte): Cte => patch(node, { query: query(node.query) }));
  const from: (node: From) => From = memoized((node) => {
    const inner = insideFrom(node);
    return rewrite.from?.(inner) ?? inner;
  });
  const query: Mapper["query"] = memoized((node) => {
    const inner = insideQuery(node);
    return rewrite.query?.(inner) ?? inner;
  });

  function insideFrom(node: From): From {
    switch (node.kind) {
      case "scan":
      case "working":
        return node;
      case "cte":
        return patch(node, { cte: cte(node.cte) });
      case "derived":
        return patch(node, { query: query(node.query) });
      case "values":
        return patch(node, { rows: each(node.rows, (row) => each(row, expr)) });
      case "generator":
        return patch(node, { args: each(node.args, expr) });
      case "join":
        return patch(node, { left: from(node.left), right: from(node.right), on: node.on && expr(node.on) });
    }
  }

  function insideQuery(node: Query): Query {
    switch (node.kind) {
      case "select":
        return mapClauses(patch(node, { from: node.from && from(node.from) }), expr);
      case "set":
        return patch(node, { branches: each(node.branches, query) });
      case "recursive":
        return patch(node, { anchor: query(node.anchor), step: query(node.step) });
      case "opaque":
        return patch(node, { parts: each(node.parts, (part) => (typeof part === "string" ? part : query(part))) });
    }
  }

  return { expr, query };
}

export const rewriteQuery = (query: Query, rewrite: Rewrite): Query => rewriter(rewrite).query(query);

/** A replacement keeps the scan's `columns`, since expressions know them by identity. */
export const mapScans = (query: Query, replace: (scan: Scan) => FromItem): Query =>
  rewriteQuery(query, { from: (from) => (from.kind === "scan" ? replace(from) : from) });

export interface Nodes {
  readonly exprs: readonly Expr[];
  readonly froms: readonly From[];
  readonly queries: readonly Query[];
}

/** Every node of a query, at any depth, innermost first. */
export function nodesOf(query: Query): Nodes {
  const nodes = { exprs: [] as Expr[], froms: [] as From[], queries: [] as Query[] };
  const into =
    <T>(list: T[]) =>
    (node: T): T => {
      list.push(node);
      return node;
    };
  rewriteQuery(query, { expr: into(nodes.exprs), from: into(nodes.froms), query: into(nodes.queries) });
  return nodes;
}

export const scansOf = (query: Query): Scan[] => nodesOf(query).froms.filter((from) => from.kind === "scan");

/** Some part of it is kept as text. */
export const isOpaque = (query: Query): boolean => nodesOf(query).queries.some(({ kind }) => kind === "opaque");

/** The tables of a FROM clause, left to right. */
export const itemsOf = (from: From | undefined): FromItem[] =>
  from === undefined ? [] : from.kind === "join" ? [...itemsOf(from.left), ...itemsOf(from.right)] : [from];

/** The columns that a query takes from the queries around it. */
export function freeColumns(query: Query): Set<Column> {
  const { exprs, froms } = nodesOf(query);
  const free = new Set(columnsAmong(exprs));
  for (const from of froms) if (from.kind !== "join") for (const column of from.columns) free.delete(column);
  for (const expr of exprs) if (expr.kind === "lambda") for (const param of expr.params) free.delete(param);
  return free;
}

/** The query behind a CTE or a subquery in FROM. */
export const queryOf = (from: From | undefined): Query | undefined =>
  from?.kind === "cte" ? from.cte.query : from?.kind === "derived" ? from.query : undefined;

export const boundColumns = (from: From | undefined): Column[] => itemsOf(from).flatMap(({ columns }) => columns);

/** A call that gives any number of rows for one. The last two are DuckDB's macros over the first. */
export const makesRows = (expr: Expr): boolean =>
  expr.kind === "call" && ["unnest", "generate_subscripts", "regexp_split_to_table"].includes(expr.name);
