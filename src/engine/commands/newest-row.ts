/** When the newest row of a source landed. */

import { failure, type Span } from "../../core/diagnostic.js";
import { derived, integer, outputsOf, ref, selectAll } from "../../core/ir/build.js";
import { clockTime, codingFor } from "../../core/ir/clock.js";
import { raw } from "../../core/maintain/load/increment.js";
import type { Template } from "../../core/model/body.js";
import { fitsClock } from "../../core/model/clock.js";
import type { Freshness } from "../../core/model/freshness.js";
import type { Source } from "../../core/model/project.js";
import { quoteName, quoteText } from "../../core/quote.js";
import { didYouMean } from "../../core/suggest.js";
import { type Clock, HOUR, type Instant, parseInstant, yearOne, yearTenThousand } from "../../core/time.js";
import { type Field, findNamed, isInteger, isTemporal, sameName, typeText } from "../../core/types.js";
import { printExpr } from "../../dialects/duckdb/print.js";
import { queryOf, rowsOf } from "../checks/check.js";
import type { Workspace } from "../workspace.js";

export type Watched = Source & { readonly freshness: Freshness };

export interface Newest {
  /** Undefined where no row has a time. It is in the future only if no earlier time is known. */
  readonly loadedAt: Instant | undefined;
  /** The latest time, where that is in the future. */
  readonly future: Instant | undefined;
}

/** Two machines' clocks may differ by this much. */
const SKEW = HOUR / 12;
/** A date begins this much earlier in the easternmost zone than in UTC. */
const EASTERNMOST = 14 * HOUR;

/**
 * SQL for a value of the column as an `Instant`: NULL for infinity, and for what is no time. Undefined if it holds no
 * times. The source's clock says what an integer means, and which zone a local time is in.
 */
function instantSql({ name, type }: Field, clock: Clock | undefined): string | undefined {
  const value = quoteName(name);
  if (type.kind === "VARCHAR") return `epoch_ms(TRY_CAST(${value} AS TIMESTAMPTZ))`;
  const isOwn = [clock?.column, clock?.eventTime].some((each) => sameName(name, each ?? ""));
  if (!isTemporal(type) && !(isOwn && fitsClock(type, clock))) return undefined;
  const time = printExpr(clockTime(ref({ name, type }), { encoding: clock?.encoding }));
  const isLocal = clock?.zone && !codingFor(type, clock).zone;
  if (isLocal) return `epoch_ms(timezone(${quoteText(clock.zone)}, TRY_CAST(${time} AS TIMESTAMP)))`;
  return `epoch_ms(${type.kind === "DATE" ? `TRY_CAST(${time} AS TIMESTAMP)` : time})`;
}

/** One row with a time in the future would make a dead feed look fresh until then, so such rows are passed over. */
async function newestInColumn(ws: Workspace, { name, clock }: Watched, wanted: string, span: Span): Promise<Newest> {
  const refuse = (message: string, help: string): Error => failure({ code: "bad-freshness", message, help, span });
  const rows = await rowsOf(ws, name);
  const column = findNamed(outputsOf(rows), wanted);
  if (!column) {
    const known = outputsOf(rows).map((each) => each.name);
    const help = `${didYouMean(wanted, known)}Its columns are ${known.join(", ")}.`;
    throw refuse(`The freshness of ${name} names ${wanted}, but it has no such column.`, help);
  }
  const [instant, help] = [
    instantSql(column, clock),
    "Name a column of dates, timestamps, or text such as 2026-04-10 08:00:00. An integer must be the partition column, with an encoding.",
  ];
  if (!instant) throw refuse(`The freshness of ${name} names ${wanted}, which is ${typeText(column.type)}.`, help);

  const isDay = column.type.kind === "DATE" || (isInteger(column.type) && clock?.encoding === "yyyymmdd");
  const soon = Date.now() + (isDay ? EASTERNMOST : SKEW);
  const latest = (from: Instant, to: Instant): string => `max(CASE WHEN _at >= ${from} AND _at < ${to} THEN _at END)`;
  const query = await ws.sql`SELECT ${raw(latest(yearOne, soon))}, ${raw(latest(soon, yearTenThousand))}, count(_value)
    FROM (SELECT ${raw(quoteName(column.name))} AS _value, ${raw(instant)} AS _at FROM ${rows}) AS _times`;
  const [cells = []] = (await (await ws.backend()).rows(query)).rows;
  const [past, future, values] = cells.map((cell) => (cell === null ? undefined : Number(cell)));
  const loadedAt = past ?? future;
  if (loadedAt === undefined && values) throw refuse(`No value of ${wanted} in ${name} is a time.`, help);
  return { loadedAt, future };
}

/** A time with a zone is printed with the offset of the session's. */
function timeOf(text: string): Instant | undefined {
  const [, local = text, sign = "+", hours = "0", minutes = "0"] =
    /^(.+:[\d.]+)([-+])(\d\d)(?::?(\d\d))?$/.exec(text) ?? [];
  const time = parseInstant(local);
  return time === undefined ? undefined : time - Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

async function newestByQuery(ws: Workspace, source: Watched, template: Template): Promise<Newest> {
  const reader = await ws.backend();
  const query = selectAll(derived(await queryOf({ ...ws, reader }, template), "newest"));
  const { columns, rows } = await reader.rows({ ...query, limit: integer(2) });
  const text = rows[0]?.[0] ?? undefined;
  const loadedAt = text === undefined ? undefined : timeOf(text);
  const isSingle = columns.length === 1 && rows.length <= 1;
  if (isSingle && (text === undefined || loadedAt !== undefined))
    return { loadedAt, future: loadedAt !== undefined && loadedAt > Date.now() + EASTERNMOST ? loadedAt : undefined };
  throw failure({
    code: "bad-freshness",
    message: `The load time of ${source.name} is ${isSingle ? `${text}, which is no time` : "more than one value"}.`,
    help: "Name a column of timestamps, or give a query of one row with one timestamp.",
    span: source.freshness.span,
  });
}

export function newestRow(ws: Workspace, source: Watched): Promise<Newest> {
  const { loadedAt } = source.freshness;
  return loadedAt.kind === "column"
    ? newestInColumn(ws, source, loadedAt.column, loadedAt.span)
    : newestByQuery(ws, source, loadedAt);
}
