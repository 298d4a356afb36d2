/**
 * A NaN has a sign bit, which depends on the processor that made it and which Spark cannot see. DuckDB would write it
 * as `-nan`, so it is cleared before a number becomes text.
 */
import { call } from "../../core/ir/build.js";
import type { Expr } from "../../core/ir/nodes.js";
import { mapChildren } from "../../core/ir/walk.js";
import { isFloat, type SqlType } from "../../core/types.js";
import { containsType } from "../spark/types.js";
import { rebuilt } from "./nested.js";

/** The name of a call that the printer spells with `withoutNanSign`. */
export const UNSIGNED_NAN = "ingot.unsigned_nan";

const hasFloat = (type: SqlType): boolean => containsType(type, isFloat);

const unsigned = (value: string, type: SqlType): string =>
  isFloat(type) ? `CASE WHEN isnan(${value}) THEN CAST('nan' AS ${type.kind}) ELSE ${value} END` : value;

export const withoutNanSign = (value: string, type: SqlType): string =>
  hasFloat(type) ? rebuilt(value, type, type, unsigned) : value;

const showsSign = new Set(
  `|| concat concat_ws format printf signbit string_agg group_concat listagg list_string_agg array_to_string
   array_to_string_comma_default list_aggregate list_aggr array_aggregate array_aggr aggregate`.split(/\s+/),
);

const cleared = (expr: Expr): Expr => (hasFloat(expr.type) ? call(UNSIGNED_NAN, [expr], expr.type) : expr);

export function clearNanSigns(node: Expr): Expr {
  const makesText = containsType(node.type, ({ kind }) => kind === "VARCHAR");
  if (node.kind === "cast") return makesText ? mapChildren(node, cleared) : node;
  if (node.kind !== "call" && node.kind !== "aggregate" && node.kind !== "window") return node;
  if (!showsSign.has(node.name) || !(makesText || node.name === "signbit")) return node;
  if (!node.args.some(({ type }) => hasFloat(type))) return node;
  const args = node.args.map(cleared);
  if (node.kind === "call") return { ...node, args };
  // Under DISTINCT, what is sorted by must be an argument.
  return { ...node, args, orderBy: node.orderBy.map((each) => ({ ...each, expr: cleared(each.expr) })) };
}
