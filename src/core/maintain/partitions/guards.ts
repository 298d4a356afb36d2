/** What a run checks before it believes a reach: the assumptions behind it, and that no row falls outside all partitions. */

import { keepingNullClocks } from "../../algebra/never-null.js";
import { filteredScans } from "../../algebra/pushdown.js";
import { type Diagnostic, failure } from "../../diagnostic.js";
import { and, columnNamed, conform, derived, integer, isNull, not, selectAll } from "../../ir/build.js";
import { codingFor, encoded } from "../../ir/clock.js";
import type { Query } from "../../ir/nodes.js";
import type { Planner } from "../../plan/plan.js";
import { check, measure } from "../../plan/plan.js";
import { edgesOf, type Unit } from "../../plan/unit.js";
import type { Assumption } from "../../reach/analysis.js";
import {
  type Clock,
  codingKey,
  DAY,
  formatInstant,
  type Instant,
  type Window,
  yearOne,
  yearTenThousand,
} from "../../time.js";
import type { Field } from "../../types.js";
import type { Inputs } from "../staleness.js";
import { atHour24, clockField, inputlessQuery, readingItsTable, untimedQuery, windowQuery } from "./window-query.js";

const SHOWN_CHARACTERS = 60;

const rowsText = (count: number): string => (count === 1 ? "1 row" : `${count} rows`);

/** A diagnostic that shows one offending row, if there is any. */
export async function* breachOf(assumption: Assumption, breaches: Query): Planner<Diagnostic | undefined> {
  const first = { ...selectAll(derived(breaches, "breach")), limit: integer(1) };
  const { columns, rows } = yield* check(assumption.says, first);
  const values = rows[0]?.map((value, at) => `${columns[at]?.name} = ${value?.slice(0, SHOWN_CHARACTERS) ?? "NULL"}`);
  return (
    values && {
      code: "broken-assumption",
      span: assumption.span,
      message: `The reach rests on an assumption that the data breaks: ${assumption.says}\nOffending row: ${values.join(", ")}`,
      help: "Mend such rows or filter them out upstream, or state the real bound in the SQL so that nothing is assumed.",
    }
  );
}

/** Gives what is checked before each chunk of the unit is written. `exists` says whether its table does. */
export function assumptionChecks(unit: Unit): (windows: readonly Window[], exists: boolean) => Planner<void> {
  /** For each assumption that has been checked: whether it is known to hold in all of history. */
  const holds = new Map<Assumption, boolean | undefined>();

  async function* checkOne(assumption: Assumption, windows: readonly Window[], exists: boolean): Planner<void> {
    const { check: how } = assumption;
    const breachIn = (rows: Query) => breachOf(assumption, readingItsTable(unit, rows, exists));
    // From the second chunk on, one pass over all of history is cheaper than one for each chunk.
    if (!holds.has(assumption)) holds.set(assumption, undefined);
    else if (how?.everywhere && holds.get(assumption) === undefined)
      holds.set(assumption, !(yield* breachIn(how.everywhere())));
    if (!how || holds.get(assumption)) return;

    let breach: Diagnostic | undefined;
    for (const rows of how.queries(windows)) {
      breach = yield* breachIn(rows);
      if (!breach) return;
    }
    if (breach) throw failure(breach);
  }

  return async function* (windows, exists) {
    if (windows.length === 0) return;
    for (const assumption of unit.analysis.assumptions) yield* checkOne(assumption, windows, exists);
    // A reach can lead from the last day of the year 9999 to the next.
    const beyond = windows.filter(({ start, end }) => start < yearOne || end > yearTenThousand);
    if (beyond.length === 0) return;
    const rows = readingItsTable(unit, windowQuery(unit, beyond, false), exists);
    if ((yield* unplacedIn(rows, unit.clock)) > 0) yield* refuseNullPartitions(unit, exists);
  };
}

async function* unplacedIn(rows: Query, clock?: Clock): Planner<number> {
  return (yield* measure(rows, { clock, countOnly: true }))?.unplaced.rows ?? 0;
}

/** The clock, with only as much of its coding as bears on its partition column. */
const ownClock = (columns: readonly Field[], clock: Clock): Clock => ({
  column: clock.column,
  grain: clock.grain,
  ...codingFor(clockField({ columns, clock }).type, clock),
});

function noTime({ zone, encoding }: Clock): string {
  if (encoding === "yyyymmdd") return "no day in eight digits, as 20260410 is";
  const how = encoding ? ` under \`encoding: ${encoding}\`` : zone ? ` in ${zone}` : ", such as infinity";
  return `no time of the years 1 to 9999${how}`;
}

/** SQL that holds of rows that have a partition. A zone can move the first day or the last out of those years. */
function inRange({ column, zone, encoding }: Clock): string {
  if (encoding === "yyyymmdd")
    return `strftime(try_strptime(${column}::VARCHAR, '%Y%m%d'), '%Y%m%d') = ${column}::VARCHAR`;
  const spare = zone ? DAY : 0;
  const [first, end] = [yearOne + spare, yearTenThousand - spare];
  if (encoding) return `${column} BETWEEN ${encoded(first, { encoding })} AND ${encoded(end, { encoding }) - 1}`;
  return `TRY_CAST(${column} AS DATE) BETWEEN '${formatInstant(first)}' AND '${formatInstant(end - DAY)}'`;
}

/** A partition's narrowed read would miss such a row. */
async function* refuseHour24(unit: Unit, exists: boolean): Planner<void> {
  if (!unit.analysis.castsTextClock) return;
  for (const { scan, conditions } of filteredScans(unit.query)) {
    const { input, clock, span } = scan;
    const isOdd = atHour24(scan);
    if (!clock || !isOdd) continue;
    const count = yield* unplacedIn(readingItsTable(unit, selectAll(scan, and([...conditions, isOdd])), exists));
    if (count === 0) continue;
    throw failure({
      code: "null-partition",
      span,
      message: `${input} has ${rowsText(count)} whose ${clock.column} is text at hour 24, which is one day as a DATE and the next as a TIMESTAMP, so no partition of ${unit.name} would hold it.`,
      help: `Write \`CAST(CAST(${clock.column} AS TIMESTAMP) AS DATE)\` to count it in the next day, or mend such times upstream.`,
    });
  }
}

/** Stops at rows that fit no partition. It runs the whole query, so it is called only where such rows are suspected. */
async function* refuseNullPartitions(unit: Unit, exists: boolean): Planner<void> {
  const { name, span, query, columns, clock } = unit;
  const [{ column }, own] = [clock, ownClock(columns, clock)];
  const unplaced = yield* unplacedIn(readingItsTable(unit, conform(query, columns), exists), clock);
  if (unplaced === 0) return;
  const untimed = yield* unplacedIn(readingItsTable(unit, untimedQuery(unit), exists));
  const [count, what, filter, mend] =
    untimed > 0
      ? [untimed, "NULL", `${column} IS NOT NULL`, "give them a date upstream with COALESCE"]
      : [unplaced, noTime(own), inRange(own), "mend their times upstream"];
  throw failure({
    code: "null-partition",
    span,
    message: `${name} gives ${rowsText(count)} whose ${column} is ${what}, and such a row belongs to no partition.`,
    help: `Add \`WHERE ${filter}\` to leave them out on purpose, or ${mend}.`,
  });
}

/** No window reads an input row that is in no partition, which is harmless only where the query itself drops it. */
async function* checkUnplacedInputs(unit: Unit, inputs: Inputs, exists: boolean): Planner<void> {
  const hasUnplaced = (input: string): boolean =>
    input !== unit.name && (inputs.get(input)?.content.unplaced.rows ?? 0) > 0;
  const suspects = edgesOf(unit).flatMap(({ input, reaches }) =>
    reaches.length > 0 && hasUnplaced(input) ? input : [],
  );
  if (suspects.length === 0) return;
  const keepingNull = keepingNullClocks(unit.query);
  let isSearched = false;
  for (const { scan, conditions } of filteredScans(unit.query)) {
    const { input, clock, span } = scan;
    if (!clock || !suspects.includes(input)) continue;
    const keepsNull = keepingNull.includes(scan);
    const timed = keepsNull ? [] : [not(isNull(columnNamed(scan, clock.column)))];
    const count = yield* unplacedIn(selectAll(scan, and([...conditions, ...timed])), clock);
    if (count === 0) continue;
    // A plain time beyond all partitions reaches only rows that are beyond them too. Of any other, the reach says nothing.
    const own = ownClock(scan.columns, clock);
    if (codingKey(own).length === 0) {
      if (!isSearched) yield* refuseNullPartitions(unit, exists);
      isSearched = true;
      if (!keepsNull) continue;
    }
    const mend = own.encoding ? "correct the encoding" : "give them a time upstream";
    throw failure({
      code: "null-partition",
      span,
      message: `${input} has ${rowsText(count)} whose ${clock.column} is NULL or ${noTime(own)}, and no partition of ${unit.name} would read such a row.`,
      help: `Add \`WHERE ${inRange(own)}\` here to leave them out on purpose, or ${mend}.`,
    });
  }
}

/** After a guarded query has failed. If the whole query has no such row, the narrowed reads made it up, outside the windows. */
export async function* refuseStrayRows(unit: Unit, exists: boolean): Planner<void> {
  yield* refuseHour24(unit, exists);
  yield* refuseNullPartitions(unit, exists);
}

/**
 * Stops at rows that no partition would hold, and gives the partitions that have rows without any clocked input.
 * A dry run may not know those.
 */
export async function* surveyUnit(unit: Unit, inputs: Inputs, exists: boolean): Planner<Instant[] | undefined> {
  yield* checkUnplacedInputs(unit, inputs, exists);
  if (unit.analysis.anchored) return [];
  const found = yield* measure(readingItsTable(unit, inputlessQuery(unit), exists), {
    clock: unit.clock,
    countOnly: true,
  });
  if (found?.unplaced.rows) yield* refuseNullPartitions(unit, exists);
  return found && [...found.partitions.keys()];
}
