/** The conditions by which a rendered template keeps to the interval of its run, and the times that they let through. */
import { and, conjuncts, derived, selectAll } from "../../../core/ir/build.js";
import type { Column, Expr, Query, Select } from "../../../core/ir/nodes.js";
import { columnsAmong, nodesOf, subexpressions } from "../../../core/ir/walk.js";
import { quoteText } from "../../../core/quote.js";
import { DAY, formatInstant, type Grain, type Window, widen } from "../../../core/time.js";
import { isTemporal, typeText } from "../../../core/types.js";
import type { Workspace } from "../../workspace.js";

/** The conditions of one WHERE that hold a date of the run and depend on one time column alone. */
export interface IntervalFilter {
  readonly select: Select;
  readonly column: Column;
  readonly condition: Expr;
}

export interface IntervalFilters {
  readonly filters: readonly IntervalFilter[];
  /** The dates of the run appear nowhere else. */
  readonly complete: boolean;
}

const literalsOf = (query: Query): Extract<Expr, { kind: "literal" }>[] =>
  nodesOf(query).exprs.filter((expr) => expr.kind === "literal");

function onlyColumnOf(condition: Expr): Column | undefined {
  const parts = subexpressions(condition);
  const [column, ...others] = new Set(columnsAmong(parts));
  const isAlone = others.length === 0 && !parts.some((part) => "query" in part);
  return column && isAlone && isTemporal(column.type) ? column : undefined;
}

/** The dates of the run are the literals that `other`, rendered for another interval, lacks. */
export function intervalFilters(query: Query, other: Query): IntervalFilters {
  const fixed = new Set(literalsOf(other).map(({ value }) => value));
  const dates = new Set<Expr>(literalsOf(query).filter(({ value }) => !fixed.has(value)));
  const filters = nodesOf(query).queries.flatMap((select) => {
    if (select.kind !== "select") return [];
    const dated = conjuncts(select.where).filter((each) => subexpressions(each).some((part) => dates.has(part)));
    return [...new Set(dated.flatMap((each) => onlyColumnOf(each) ?? []))].map((column) => {
      return { select, column, condition: and(dated.filter((each) => onlyColumnOf(each) === column)) };
    });
  });
  const used = new Set(filters.flatMap(({ condition }) => subexpressions(condition)));
  return { filters, complete: [...dates].every((date) => used.has(date)) };
}

export const finestGrain = ({ type }: Column): Grain => (type.kind === "DATE" ? "day" : "hour");

/** How far around a run's interval a filter is tried. */
export const HORIZON = 1500 * DAY;

/** From the first to the last hour or day that passes. DuckDB finds them, so any expression will do. */
export async function passedBy(ws: Workspace, { column, condition }: IntervalFilter, run: Window): Promise<Window> {
  const [from, to] = [run.start - HORIZON, run.end + HORIZON].map((edge) => quoteText(formatInstant(edge)));
  const times = await ws.sql`SELECT CAST(hour + to_seconds(second) AS ${{ raw: typeText(column.type) }})
    FROM range(${{ raw: `TIMESTAMP ${from}, TIMESTAMP ${to}` }}, INTERVAL 1 HOUR) AS hours(hour),
      (VALUES (0), (3599)) AS seconds(second)`;
  const passed = selectAll({ ...derived(times, "times"), columns: [column] }, condition);
  const edges = await ws.sql`SELECT epoch_ms(min(t)), epoch_ms(max(t)) FROM ${passed} AS passed(t)`;
  const [first, last] = (await (await ws.local()).rows(edges)).rows[0] ?? [];
  if (!first || !last) return { start: run.start, end: run.start };
  return widen({ start: Number(first), end: Number(last) + 1 }, finestGrain(column));
}
