/** Cheap proofs that a column holds no NULL, or that its NULL rows are dropped. They err towards "may be NULL". */
import { conjuncts } from "../ir/build.js";
import type { Column, Expr, From, FromItem, Query, Scan, Select } from "../ir/nodes.js";
import { mixesRows } from "../ir/pushdown.js";
import { clausesOf, queryOf, scansOf, subexpressions } from "../ir/walk.js";
import { sameName } from "../types.js";

/** NULL when an argument is NULL, and only then. */
const total = new Set(["+", "-", "date_trunc", "time_bucket"]);

/** The expressions that cannot be NULL when this one is not. */
function impliedBy(expr: Expr): Expr[] {
  if (expr.kind === "cast") return [expr, ...impliedBy(expr.operand)];
  return expr.kind === "call" && total.has(expr.name) ? [expr, ...expr.args.flatMap(impliedBy)] : [expr];
}

function rejectsNullOf(condition: Expr): readonly Expr[] {
  if (condition.kind === "compare" && !condition.op.startsWith("IS")) return [condition.left, condition.right];
  if (condition.kind === "between") return [condition.operand, condition.low, condition.high];
  return condition.kind === "not" && condition.operand.kind === "is-null" ? [condition.operand.operand] : [];
}

const columnsIn = (exprs: readonly Expr[]): Column[] =>
  exprs.flatMap(impliedBy).flatMap((expr) => (expr.kind === "column" ? [expr.column] : []));

/** The columns that are not NULL where the condition holds. */
const requiredBy = (condition: Expr | undefined): Column[] => columnsIn(conjuncts(condition).flatMap(rejectsNullOf));

/** The tables that no outer join pads with NULLs. */
function preserved(from: From | undefined): FromItem[] {
  if (from?.kind !== "join") return from ? [from] : [];
  const left = from.type === "right" || from.type === "full" ? [] : preserved(from.left);
  return from.type === "inner" || from.type === "right" ? [...left, ...preserved(from.right)] : left;
}

function columnNeverNull(column: Column, select: Select): boolean {
  if (requiredBy(select.where).includes(column)) return true;
  const item = preserved(select.from).find(({ columns }) => columns.includes(column));
  if (item?.kind === "scan") return item.within !== undefined && sameName(column.name, item.clock?.column ?? "");
  const query = queryOf(item);
  return query !== undefined && neverNull(query, item?.columns.indexOf(column) ?? -1);
}

function exprNeverNull(expr: Expr, select: Select): boolean {
  if (expr.kind === "literal") return expr.value !== null;
  if (expr.kind === "column") return columnNeverNull(expr.column, select);
  if (expr.kind === "cast")
    return expr.mode !== "try" && expr.operand.type.kind !== "JSON" && exprNeverNull(expr.operand, select);
  return expr.kind === "call" && total.has(expr.name) && expr.args.every((arg) => exprNeverNull(arg, select));
}

export function neverNull(query: Query, position: number): boolean {
  if (query.kind === "set") return query.branches.every((branch) => neverNull(branch, position));
  if (query.kind !== "select" || query.group?.sets) return false;
  const item = query.items[position];
  return item !== undefined && exprNeverNull(item.expr, query);
}

const inSubqueries = (exprs: readonly Expr[]): Scan[] =>
  exprs.flatMap(subexpressions).flatMap((expr) => ("query" in expr ? keepingNullClocks(expr.query) : []));

function keptInFrom(from: From, required: readonly Column[]): Scan[] {
  if (from.kind === "scan") {
    const clock = from.columns.find(({ name }) => sameName(name, from.clock?.column ?? ""));
    return clock && !required.includes(clock) ? [from] : [];
  }
  if (from.kind === "cte" || from.kind === "derived") {
    const positions = from.columns.flatMap((column, at) => (required.includes(column) ? at : []));
    return keepingNullClocks(from.kind === "cte" ? from.cte.query : from.query, positions);
  }
  if (from.kind !== "join") return [];
  const matched = requiredBy(from.on);
  const left = ["inner", "right", "semi"].includes(from.type) ? [...required, ...matched] : required;
  // ASOF chooses among the matches, so a row that is dropped later may have displaced another.
  const right = [...(from.asof ? [] : required), ...(from.type === "right" || from.type === "full" ? [] : matched)];
  return [...keptInFrom(from.left, left), ...keptInFrom(from.right, right), ...inSubqueries(from.on ? [from.on] : [])];
}

/** The scans whose rows with a NULL clock may show in the result. Rows that are NULL at `dropped` positions do not count. */
export function keepingNullClocks(query: Query, dropped: readonly number[] = []): Scan[] {
  if (query.kind === "set") return query.branches.flatMap((branch) => keepingNullClocks(branch, dropped));
  if (query.kind !== "select") return scansOf(query);
  const clauses = clausesOf(query);
  const fromAbove = mixesRows(query) ? [] : columnsIn(dropped.flatMap((position) => query.items[position]?.expr ?? []));
  const required = [...requiredBy(query.where), ...fromAbove];
  return [...(query.from ? keptInFrom(query.from, required) : []), ...inSubqueries(clauses)];
}
