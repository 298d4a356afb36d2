/** The queries that give one unit's rows for some windows. */

import { neverNull } from "../../algebra/never-null.js";
import { present } from "../../diagnostic.js";
import {
  bindColumns,
  boolean,
  call,
  columnNamed,
  conform,
  emptyQuery,
  ifElse,
  isNull,
  or,
  selectAll,
  text,
} from "../../ir/build.js";
import { clockTime, inWindows, standIn } from "../../ir/clock.js";
import type { Expr, Query, Scan, Select } from "../../ir/nodes.js";
import { mapScans } from "../../ir/walk.js";
import type { Unit } from "../../plan/unit.js";
import type { ClockField } from "../../plan/write.js";
import { codingOf, type Window } from "../../time.js";
import { findNamed, isInteger, types } from "../../types.js";

/** What a guarded query fails with. Narrowed reads can make up such a row, so only the whole query can confirm it. */
export const NULL_PARTITION = "ingot: a row has no partition value";

export const clockField = ({ columns, clock }: Pick<Unit, "columns" | "clock">): ClockField => ({
  ...present(findNamed(columns, clock.column), "partition column"),
  ...codingOf(clock),
});

function filtered(unit: Unit, query: Query, condition: (partition: Expr) => Expr): Select {
  const typed = conform(query, unit.columns);
  return { ...typed, where: condition(columnNamed(typed.from, unit.clock.column)) };
}

/** Self-reads follow the unit to whichever table it is being built in, and find no rows while there is none. */
export function readingItsTable(unit: Unit, query: Query, exists = true): Query {
  if (!unit.analysis.ordered) return query;
  return mapScans(query, (scan) => {
    if (scan.input !== unit.name) return scan;
    return exists ? { ...scan, relation: unit.table } : standIn(scan, emptyQuery(scan.columns));
  });
}

/** Text at hour 24 is in the next day's partition, as a timestamp is, while a cast to DATE leaves it in its own day. */
export function atHour24(scan: Scan): Expr | undefined {
  const time = scan.clock && columnNamed(scan, scan.clock.column);
  if (time?.type.kind !== "VARCHAR") return undefined;
  return or([" 24:", "T24:"].map((hour) => call("contains", [time, text(hour)], types.BOOLEAN)));
}

const failWhen = (condition: Expr, otherwise: Expr): Expr =>
  ifElse(condition, call("error", [text(NULL_PARTITION)], types.BOOLEAN), otherwise);

function guardingHour24(query: Query): Query {
  return mapScans(query, (scan) => {
    const inner = { ...scan, columns: bindColumns(scan.columns) };
    const isOdd = scan.within && atHour24(inner);
    if (!isOdd) return scan;
    return standIn({ ...scan, within: undefined }, selectAll(inner, failWhen(isOdd, boolean(true))));
  });
}

/**
 * Exactly the rows of these windows, in the table's types. When `guarded`, it is an error to meet a partition value
 * that is NULL, text or an integer that is no time, or text at hour 24.
 */
export function windowQuery(unit: Unit, windows: readonly Window[], guarded: boolean): Query {
  const narrowed = readingItsTable(unit, unit.analysis.narrow(windows));
  const { name, type } = clockField(unit);
  const position = unit.columns.findIndex((column) => column.name === name);
  const mayBeNull = guarded && (isInteger(type) || !neverNull(narrowed, position));
  return filtered(unit, guarded && unit.analysis.castsTextClock ? guardingHour24(narrowed) : narrowed, (partition) => {
    const inside = inWindows(partition, windows, unit.clock);
    return mayBeNull ? failWhen(isNull(clockTime(partition, { encoding: unit.clock.encoding })), inside) : inside;
  });
}

/** What the unit gives when none of its clocked inputs has a row. */
export const inputlessQuery = (unit: Unit): Query =>
  mapScans(unit.analysis.narrow([]), (scan) => (scan.within ? standIn(scan, emptyQuery(scan.columns)) : scan));

/** The rows of the whole query whose partition value is NULL. */
export const untimedQuery = (unit: Unit): Query => filtered(unit, unit.query, isNull);
