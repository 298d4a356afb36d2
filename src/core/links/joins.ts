/** What the joins of a FROM clause say of each row that comes out of it. */
import { type Side, sidesOf } from "../algebra/operators.js";
import { conjuncts } from "../ir/build.js";
import type { CompareOp, Expr, From, FromItem, Join } from "../ir/nodes.js";
import { boundColumns, freeColumns } from "../ir/walk.js";
import { coalesced, columnsIn, comparesAlike, isExact, isKey, type Rules, withoutIdleCast } from "./keys.js";

export const SAME = "IS NOT DISTINCT FROM";

export type Op = Exclude<CompareOp, "<>" | "IS DISTINCT FROM">;

export const isEquality = (op: CompareOp): boolean => op === "=" || op === SAME;

export const isOp = (op: CompareOp): op is Op => op !== "<>" && op !== "IS DISTINCT FROM";

export interface Comparison {
  readonly left: Expr;
  readonly op: Op;
  readonly right: Expr;
}

const mirrored: Readonly<Record<Op, Op>> = { "=": "=", [SAME]: SAME, "<": ">", "<=": ">=", ">": "<", ">=": "<=" };

function written(condition: Expr): Comparison[] {
  if (condition.kind === "compare" && isOp(condition.op)) return [{ ...condition, op: condition.op }];
  if (condition.kind !== "between") return [];
  const { operand: left, low, high } = condition;
  return [
    { left, op: ">=", right: low },
    { left, op: "<=", right: high },
  ];
}

/** Each both ways round. */
export const comparisonsIn = (conditions: readonly Expr[]): Comparison[] =>
  conditions.flatMap(written).flatMap(({ op, ...operands }) => {
    const [left, right] = [withoutIdleCast(operands.left), withoutIdleCast(operands.right)];
    return [
      { left, op, right },
      { left: right, op: mirrored[op], right: left },
    ];
  });

export const isOfKeys = ({ left, right }: Comparison, rules: Rules): boolean =>
  comparesAlike(left.type, right.type) &&
  [left, right].every((side) => isKey(side, rules) && columnsIn(side).length > 0);

/** The tables of which every row of FROM holds a real row. */
export function presentItems(from: From | undefined): FromItem[] {
  if (from?.kind !== "join") return from ? [from] : [];
  return sidesOf(from).flatMap(({ name, isPresent }) => (isPresent ? presentItems(from[name]) : []));
}

/** The conditions that every row of FROM meets. */
export function factsOf(from: From | undefined): Expr[] {
  if (from?.kind !== "join") return [];
  const below = sidesOf(from).flatMap(({ name, isPresent }) => (isPresent ? factsOf(from[name]) : []));
  return [...below, ...(from.type === "inner" ? conjuncts(from.on) : [])];
}

/** ASOF chooses one row of its right side, so a row there counts even if it is never shown. */
export const isChosenFrom = ({ asof, type }: Join, { name }: Side): boolean =>
  asof && (name === "right" || type === "right" || type === "full");

export const mentions = (expr: Expr, from: From | undefined): boolean => {
  const bound = boundColumns(from);
  return columnsIn(expr).some((column) => bound.includes(column));
};

export const liesWithin = (expr: Expr, from: From): boolean => {
  const [bound, columns] = [boundColumns(from), columnsIn(expr)];
  return columns.length > 0 && columns.every((column) => bound.includes(column));
};

/** It can be read by itself, as a lateral subquery cannot. */
export const standsAlone = (item: FromItem): boolean =>
  item.kind === "scan" || (item.kind === "derived" && freeColumns(item.query).size === 0);

/** It is NULL in a row that an outer join has padded. */
export const isStrict = (expr: Expr): boolean =>
  coalesced(expr).every((part) => (part.kind === "cast" ? isStrict(part.operand) : part.kind === "column"));

/** The equalities of a FULL JOIN by which `coalesce(left, right)` is the same in a row whether or not that matches. */
export const fullKeysOf = (join: Join, rules: Rules): Comparison[] =>
  comparisonsIn(join.asof ? [] : conjuncts(join.on)).filter(
    (each) =>
      isEquality(each.op) &&
      isOfKeys(each, rules) &&
      isExact(each.left.type, rules) &&
      liesWithin(each.left, join.left) &&
      liesWithin(each.right, join.right) &&
      [each.left, each.right].every(isStrict),
  );
