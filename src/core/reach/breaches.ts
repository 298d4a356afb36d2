/** Queries for the rows that break an assumption. */
import { nowhere } from "../diagnostic.js";
import {
  and,
  call,
  cast,
  columnNamed,
  compare,
  derived,
  isNull,
  literal,
  not,
  or,
  selectAll,
  text,
} from "../ir/build.js";
import type { Aggregate, Expr, FromItem, Item, Query, Select } from "../ir/nodes.js";
import type { Grain } from "../time.js";
import { types } from "../types.js";
import { type Distance, essential, type Unit } from "./distance.js";
import type { Link } from "./summary.js";

/** Text that spells no time breaks the assumption; it does not fail the check. */
const asTime = (expr: Expr): Expr =>
  cast(
    expr.kind === "cast" && expr.operand.type.kind === "VARCHAR" ? { ...expr, mode: "try" } : expr,
    types.TIMESTAMP,
    "try",
  );

const oneDay = cast(text("1 day"), types.INTERVAL);

function startOf(time: Expr, grain: Grain): Expr {
  if (grain !== "sunday-week") return call("date_trunc", [text(grain), asTime(time)], types.TIMESTAMP);
  return call("-", [startOf(call("+", [asTime(time), oneDay], types.TIMESTAMP), "week"), oneDay], types.TIMESTAMP);
}

export const inOtherPartitions = (a: Expr, b: Expr, grain: Grain): Expr =>
  or([isNull(asTime(a)), isNull(asTime(b)), compare("<>", startOf(a, grain), startOf(b, grain))]);

/** `x - y` is more than `count`. */
function exceeds(x: Expr, y: Expr, unit: Unit, count: number): Expr {
  const micros = (time: Expr): Expr => call("epoch_us", [asTime(time)], types.BIGINT);
  const limit = (value: number): Expr => literal(String(value), types.BIGINT);
  if (unit === "microsecond") return compare(">", call("-", [micros(x), micros(y)], types.BIGINT), limit(count));
  const isWeek = unit === "week" || unit === "sunday-week";
  const steps = call("date_diff", [text(isWeek ? "day" : unit), startOf(y, unit), startOf(x, unit)], types.BIGINT);
  return compare(">", steps, limit(isWeek ? count * 7 : count));
}

/** One test for each unit whose bound does not follow from those already tested. */
const beyond = (x: Expr, y: Expr, distance: Distance): Expr[] =>
  essential(distance).map(([unit, count]) => exceeds(x, y, unit, count));

export const breaksLink = (x: Expr, y: Expr, { up, down, present }: Link): Expr =>
  or([...(present ? [and([isNull(x), not(isNull(y))])] : []), ...beyond(x, y, up), ...beyond(y, x, down)]);

export function unionOf(branches: readonly Select[]): Query {
  const [first] = branches;
  if (first && branches.length === 1) return first;
  const columns = first?.items.map(({ name, expr }) => ({ name, type: expr.type })) ?? [];
  return { kind: "set", op: "union", all: true, branches, columns, span: nowhere };
}

export interface Keyed {
  readonly from: FromItem;
  readonly key: Expr;
  readonly time: Expr;
}

/** The keys whose rows lie too far apart, or have no time, with their first and last. */
export function scatteredKeys(
  name: string,
  sources: readonly Keyed[],
  limit: Grain | number,
  nullKeyBreaks: boolean,
): Query {
  const rows = derived(
    unionOf(
      sources.map(({ from, key, time }) => ({
        ...selectAll(from),
        items: [
          { name: "key", expr: sources.length > 1 ? cast(key, types.VARCHAR) : key },
          { name: "time", expr: asTime(time) },
        ],
      })),
    ),
    "keyed",
  );
  const [key, time] = [columnNamed(rows, "key"), columnNamed(rows, "time")];
  const fold = (kind: string, args: readonly Expr[]): Aggregate => {
    const type = kind === "count" ? types.BIGINT : time.type;
    return { kind: "aggregate", name: kind, args, distinct: false, orderBy: [], type, span: nowhere };
  };
  const [first, last] = [fold("min", [time]), fold("max", [time])];
  const apart =
    typeof limit === "number" ? exceeds(last, first, "microsecond", limit) : inOtherPartitions(first, last, limit);
  const items: Item[] = [
    { name, expr: key },
    { name: "first_seen", expr: first },
    { name: "last_seen", expr: last },
  ];
  return {
    ...selectAll(rows, nullKeyBreaks ? undefined : not(isNull(key))),
    items,
    group: { keys: [key] },
    having: or([isNull(key), compare("<", fold("count", [time]), fold("count", [])), apart]),
  };
}
