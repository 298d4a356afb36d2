import { and, call, cast, compare, integer, isNull, or } from "../../../core/ir/build.js";
import type { Expr, Select } from "../../../core/ir/nodes.js";
import { isInteger, types } from "../../../core/types.js";
import { isLimited } from "./inspect.js";
import { orderLast, windowCall } from "./layer.js";
import { windowsFirst } from "./qualify.js";

/** Keeps the rows whose number, within each partition, is past the offset and inside the limit. NULL is no bound. */
export function limitByNumbering(select: Select, partitionBy: (ordered: Select) => readonly Expr[] = () => []): Select {
  const ordered = orderLast(select);
  const [limit, offset] = [select.limit, select.offset].map((bound) => bound && cast(bound, types.BIGINT));
  const number = windowCall("row_number", [], partitionBy(ordered), ordered.orderBy ?? []);
  const zero = cast(integer(0), types.BIGINT);
  const place = offset ? call("-", [number, call("coalesce", [offset, zero], types.BIGINT)], types.BIGINT) : number;
  const qualify = and([
    ...(offset ? [compare(">", place, zero)] : []),
    ...(limit ? [or([isNull(limit), compare("<=", place, limit)])] : []),
  ]);
  return windowsFirst({ ...ordered, qualify, limit: undefined, offset: undefined });
}

/** Its value, if it is a whole number that is written out. */
export function constantOf(expr: Expr): bigint | undefined {
  if (!isInteger(expr.type)) return undefined;
  if (expr.kind === "cast") return constantOf(expr.operand);
  return expr.kind === "literal" && expr.value !== null ? BigInt(expr.value) : undefined;
}

/** Spark takes only constants there, whose sum fits an INTEGER. */
export function lowerLimit(select: Select): Select {
  if (!isLimited(select)) return select;
  const [limit, offset] = [select.limit, select.offset].map((bound) => (bound ? constantOf(bound) : 0n));
  if (limit === undefined || offset === undefined || limit + offset >= 2n ** 31n - 1n) return limitByNumbering(select);
  return {
    ...select,
    limit: select.limit && integer(Number(limit)),
    offset: offset ? integer(Number(offset)) : undefined,
  };
}
