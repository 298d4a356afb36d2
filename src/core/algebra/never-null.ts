/** Cheap proofs that a column holds no NULL, or that its NULL rows are dropped. They err towards "may be NULL". */
import { conjuncts, isNull, not, ref } from "../ir/build.js";
import type { Column, Expr, From, FromItem, Query, Scan, Select } from "../ir/nodes.js";
import { columnsAmong, queryOf } from "../ir/walk.js";
import { findNamed, sameName } from "../types.js";
import { definitionsAt } from "./lineage.js";
import { sidesOf } from "./operators.js";
import { filteredScans } from "./pushdown.js";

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

/** The columns that are not NULL where the condition holds. */
const requiredBy = (condition: Expr | undefined): Column[] =>
  columnsAmong(conjuncts(condition).flatMap(rejectsNullOf).flatMap(impliedBy));

/** The tables that no outer join pads with NULLs. */
function unpadded(from: From | undefined): FromItem[] {
  if (from?.kind !== "join") return from ? [from] : [];
  return sidesOf(from).flatMap(({ name, isPresent }) => (isPresent ? unpadded(from[name]) : []));
}

function columnNeverNull(column: Column, select: Select): boolean {
  if (requiredBy(select.where).includes(column)) return true;
  const item = unpadded(select.from).find(({ columns }) => columns.includes(column));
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

export const neverNull = (query: Query, position: number): boolean =>
  definitionsAt(query, position)?.every(({ select, expr }) => !select.group?.sets && exprNeverNull(expr, select)) ??
  false;

const nullTests = (condition: Expr): Expr[] => requiredBy(condition).map((column) => not(isNull(ref(column))));

/** The scans whose rows with a NULL clock may show in the result. */
export const keepingNullClocks = (query: Query): Scan[] =>
  filteredScans(query, nullTests).flatMap(({ scan, conditions }) => {
    const clock = scan.clock && findNamed(scan.columns, scan.clock.column);
    return clock && !conditions.flatMap(requiredBy).includes(clock) ? scan : [];
  });
