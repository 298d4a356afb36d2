/** Integers that stand for times: which columns do, and the SQL that turns them into times and back. */

import { definitionsAt } from "../algebra/lineage.js";
import { SECOND_MICROS } from "../interval.js";
import { decoded } from "../ir/clock.js";
import type { Column, Expr, From, Query, Scan } from "../ir/nodes.js";
import { childrenOf, queryOf, rewriteQuery } from "../ir/walk.js";
import { sameExpr } from "../resolve/grouping.js";
import type { Clock, Encoding, Grain } from "../time.js";
import { isInteger, isTemporal, sameName } from "../types.js";
import { anyNumber, type ColumnRanges, fieldOf, numberConstant, textConstant } from "./constants.js";
import { allGrains, exactly } from "./distance.js";
import { type EncodedRef, encodingOfColumn } from "./linear.js";
import { fromEpoch, type Move, moveOf, truncation } from "./moves.js";

const withoutIntegerCasts = (expr: Expr): Expr =>
  expr.kind === "cast" && expr.mode !== "try" && isInteger(expr.type) && isInteger(expr.operand.type)
    ? withoutIntegerCasts(expr.operand)
    : expr;

/** The left side of `left op right`, where the right side is that number. */
function before(expr: Expr | undefined, op: string, right: number): Expr | undefined {
  const bare = expr && withoutIntegerCasts(expr);
  const [left, other] = bare?.kind === "call" && bare.name === op ? bare.args : [];
  return left && numberConstant(other) === right ? withoutIntegerCasts(left) : undefined;
}

const isSameColumn = (a: Expr | undefined, b: Expr | undefined): boolean =>
  a?.kind === "column" && b?.kind === "column" && a.column === b.column;

/** Of `strptime(CAST(key AS VARCHAR), '%Y%m%d')` and `make_date(key // 10000, key // 100 % 100, key % 100)`. */
function dayKeyIn(name: string, [a, b, c]: readonly Expr[]): Expr | undefined {
  if (name === "make_date") {
    const key = before(a, "//", 10_000);
    const month = before(before(b, "%", 100), "//", 100) ?? before(before(b, "//", 100), "%", 10_000);
    return isSameColumn(key, month) && isSameColumn(key, before(c, "%", 100)) ? key : undefined;
  }
  const isParsed = (name === "strptime" || name === "try_strptime") && textConstant(b) === "%Y%m%d";
  return isParsed && a?.kind === "cast" && isInteger(a.operand.type) ? a.operand : undefined;
}

/** The integer that this time is read from, and how. */
export function integerIn(time: Expr): { readonly value: Expr; readonly encoding: Encoding } | undefined {
  if (time.kind !== "call" || time.argNames || !isTemporal(time.type)) return undefined;
  const key = dayKeyIn(time.name, time.args);
  if (key) return { value: key, encoding: "yyyymmdd" };
  const [count] = time.name === "epoch_ms" ? time.args : [];
  const seconds = before(count, "*", 1000);
  const value = seconds ?? (count && withoutIntegerCasts(count));
  const isPlain = value?.kind === "column" && isInteger(value.type);
  return isPlain ? { value, encoding: seconds ? "epoch_seconds" : "epoch_milliseconds" } : undefined;
}

const dayFormats = new Map<string | undefined, Grain>([
  ["%Y%m%d", "day"],
  ["%Y%m01", "month"],
  ["%Y0101", "year"],
]);

/** Of `year(t) * 10000 + month(t) * 100 + day(t)`. */
function summedDay(expr: Expr): Expr | undefined {
  const terms = (sum: Expr): Expr[] => {
    const bare = withoutIntegerCasts(sum);
    return bare.kind === "call" && bare.name === "+" ? bare.args.flatMap(terms) : [bare];
  };
  const [a, b, c, more] = terms(expr);
  const [year, month, day] = [before(a, "*", 10_000), before(b, "*", 100), c].map((each) => each && fieldOf(each));
  const isInOrder = !more && year?.field === "year" && month?.field === "month" && day?.field === "day";
  return isInOrder && sameExpr(year.time, month.time) && sameExpr(year.time, day.time) ? year.time : undefined;
}

function dayKeyMove(expr: Expr): Move | undefined {
  const printed = expr.kind === "cast" && expr.operand.kind === "call" ? expr.operand : undefined;
  const [time, format] = printed?.name === "strftime" ? printed.args : [];
  const grain = dayFormats.get(textConstant(format));
  if (time && grain && isTemporal(time.type)) return truncation(time, grain);
  const summed = summedDay(expr);
  if (summed) return truncation(summed, "day");
  const key = before(before(before(expr, "+", 1), "*", 100), "//", 100);
  return key && truncation(decoded(key, { encoding: "yyyymmdd" }), "month");
}

const noRanges: ColumnRanges = () => anyNumber;

/** `epoch` and `epoch_ms` round, but not a time that starts an hour. */
function wholeEpochMove(expr: Expr, encoding: Encoding): Move | undefined {
  const count = expr.kind === "cast" ? expr.operand : expr;
  const { field, time } = fieldOf(count) ?? {};
  const isWhole = time && (time.type.kind === "DATE" || moveOf(time, noRanges)?.starts);
  return isWhole && field === (encoding === "epoch_seconds" ? "epoch" : "epoch_ms")
    ? { operand: time, band: exactly, keeps: allGrains }
    : undefined;
}

/** Where the time lies that a computed integer stands for. */
export function integerMove(expr: Expr, encoding: Encoding): Move | undefined {
  if (expr.kind === "column") return undefined;
  if (encoding === "yyyymmdd") return dayKeyMove(expr);
  return wholeEpochMove(expr, encoding) ?? fromEpoch(expr, encoding === "epoch_seconds" ? SECOND_MICROS : 1000);
}

export const integerEncodings: readonly Encoding[] = ["epoch_seconds", "epoch_milliseconds", "yyyymmdd"];

/** How an integer most likely holds a time. Any integer can be read in any way, so a wrong guess only loses facts. */
export function encodingOf(expr: Expr): Encoding | undefined {
  if (!isInteger(expr.type)) return undefined;
  const made = integerEncodings.find((encoding) => integerMove(expr, encoding));
  return encodingOfColumn(expr) ?? made ?? childrenOf(expr).map(encodingOf).find(Boolean);
}

/** The same query, in which each reference to an integer clock, or to a column made from one, names its encoding. */
export function markEncodings(query: Query, clockOf: (scan: Scan) => Clock | undefined): Query {
  const known = new Map<Column, Encoding | undefined>();
  function from(item: From): From {
    if (item.kind === "join") return item;
    const clock = item.kind === "scan" ? clockOf(item) : undefined;
    for (const [at, column] of item.columns.entries()) {
      if (!isInteger(column.type)) continue;
      const made = (definitionsAt(queryOf(item), at) ?? []).map(({ expr }) => encodingOf(expr)).find(Boolean);
      known.set(
        column,
        [clock?.column, clock?.eventTime].some((name) => sameName(column.name, name ?? "")) ? clock?.encoding : made,
      );
    }
    return item;
  }
  function expr(node: Expr): Expr | EncodedRef {
    const encoding = node.kind === "column" ? known.get(node.column) : undefined;
    return node.kind === "column" && encoding ? { ...node, encoding } : node;
  }
  return rewriteQuery(query, { from, expr });
}
