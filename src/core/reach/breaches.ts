/** Queries for the rows that break an assumption. */
import { nowhere, present } from "../diagnostic.js";
import {
  and,
  call,
  cast,
  compare,
  derived,
  isNull,
  literal,
  not,
  or,
  ref,
  selectAll,
  text,
  unionAll,
} from "../ir/build.js";
import type { Aggregate, Expr, From, FromItem, Query, Select } from "../ir/nodes.js";
import type { Grain } from "../time.js";
import { types } from "../types.js";
import { type Distance, essential, type Unit } from "./distance.js";
import type { Link } from "./summary.js";

/** Text that spells no time breaks the assumption; it does not fail the check. */
export const asTime = (expr: Expr): Expr =>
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

export const breaksLink = (x: Expr, y: Expr, { up, down, present: isPresent }: Link): Expr =>
  or([...(isPresent ? [and([isNull(x), not(isNull(y))])] : []), ...beyond(x, y, up), ...beyond(y, x, down)]);

export function unionOf(branches: readonly Select[]): Query {
  const [first] = branches;
  if (first && branches.length === 1) return first;
  const columns = first?.items.map(({ name, expr }) => ({ name, type: expr.type })) ?? [];
  return unionAll(branches, columns);
}

export interface Keyed {
  readonly from: FromItem;
  readonly key: Expr;
  readonly time: Expr;
}

/** Rows that are assumed to lie near each other if they share their keys. */
export interface KeyedRows {
  /** The keys, and last the time. */
  readonly rows: Query;
  readonly limit: Grain | number;
  readonly nullKey: "is-ignored" | "is-a-key" | "breaks";
}

export const keysAndTimes = (name: string, sources: readonly Keyed[]): Query =>
  unionOf(
    sources.map(({ from, key, time }) => ({
      ...selectAll(from),
      items: [
        { name, expr: sources.length > 1 ? cast(key, types.VARCHAR) : key },
        { name: "time", expr: asTime(time) },
      ],
    })),
  );

const keysIn = ({ columns }: FromItem): Expr[] => columns.slice(0, -1).map((column) => ref(column));

/** The rows whose keys are also among those of `some`. */
function sharingKeys(rows: FromItem, some: FromItem): From {
  const wanted = keysIn(some);
  const same = keysIn(rows).map((key, at) => compare("IS NOT DISTINCT FROM", key, present(wanted[at], "key")));
  return { kind: "join", type: "semi", asof: false, left: rows, right: some, on: and(same), span: nowhere };
}

/** The keys whose rows lie too far apart, or have no time, with their first and last. `among` limits it to its own keys. */
export function scatteredKeys({ rows: all, limit, nullKey }: KeyedRows, among?: Query): Query {
  const rows = derived(all, "keyed");
  const [keys, time] = [keysIn(rows), ref(present(rows.columns.at(-1), "time"))];
  const fold = (kind: string, args: readonly Expr[]): Aggregate => {
    const type = kind === "count" ? types.BIGINT : time.type;
    return { kind: "aggregate", name: kind, args, distinct: false, orderBy: [], type, span: nowhere };
  };
  const [first, last] = [fold("min", [time]), fold("max", [time])];
  const apart =
    typeof limit === "number" ? exceeds(last, first, "microsecond", limit) : inOtherPartitions(first, last, limit);
  const hasNullKey = or(keys.map(isNull));
  return {
    kind: "select",
    items: [
      ...selectAll(rows).items.slice(0, -1),
      { name: "first_seen", expr: first },
      { name: "last_seen", expr: last },
    ],
    from: among ? sharingKeys(rows, derived(among, "read")) : rows,
    where: nullKey === "is-ignored" ? not(hasNullKey) : undefined,
    group: { keys },
    having: or([
      ...(nullKey === "breaks" ? [hasNullKey] : []),
      compare("<", fold("count", [time]), fold("count", [])),
      apart,
    ]),
    span: nowhere,
  };
}
