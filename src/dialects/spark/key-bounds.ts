/**
 * Delta skips the files of a MERGE only by conditions that compare a stored column with constants. So the keys are
 * summed up first, and the MERGE says between which values they lie. A bound may be wide, but never leaves out a key.
 */
import { heldType } from "../../core/held-types.js";
import { outputsOf } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { formatInstant, type Instant } from "../../core/time.js";
import { type Field, isInteger, type SqlType, sameName } from "../../core/types.js";
import { sparkQuery } from "./print.js";
import { quoteText } from "./quote.js";
import { isOrdinaryTime, SPARE_MILLISECONDS } from "./statistics.js";
import { sparkType } from "./types.js";

export interface Bound {
  readonly hasNull: boolean;
  /** Each of the other values passes all of these, such as `>= 5`. Absent where there is no other value. */
  readonly tests: readonly string[] | undefined;
}

export interface KeyBounds {
  readonly isEmpty: boolean;
  /** By the position of the key. */
  readonly columns: readonly Bound[];
}

/** How the values of one type are summed up, as text, and what a summary says of them. */
interface Summary {
  readonly aggregates: (column: string) => readonly string[];
  readonly tests: (found: readonly string[]) => readonly string[];
}

const ends = (value: string): string[] => [`min(${value})`, `max(${value})`];
const constant = (value: string, type: SqlType): string => `CAST(${quoteText(value)} AS ${sparkType(type)})`;

const exactly = (type: SqlType): Summary => ({
  aggregates: ends,
  tests: ([low = "", high = ""]) => [`>= ${constant(low, type)}`, `<= ${constant(high, type)}`],
});

/** A longer list costs more to parse and to test than the files that it spares. */
const MOST_LISTED = 200;

/** For a column with few values, such as one that makes partitions. No value's text has a comma. */
const listed = (type: SqlType): Summary => ({
  aggregates: (column) => [
    ...ends(column),
    `array_join(slice(sort_array(collect_set(${column})), 1, ${MOST_LISTED + 1}), ',')`,
  ],
  tests(found) {
    const values = (found[2] ?? "").split(",").map((value) => constant(value, type));
    return values.length > MOST_LISTED ? exactly(type).tests(found) : [`IN (${values.join(", ")})`];
  },
});

const times = (type: SqlType): Summary => ({
  aggregates: (column) => ends(column).map((end) => `unix_seconds(CAST(${end} AS TIMESTAMP_LTZ))`),
  tests([low, high]) {
    const test = (op: string, instant: Instant): string[] =>
      isOrdinaryTime(instant) ? [`${op} ${constant(formatInstant(instant), type)}`] : [];
    return [
      ...test(">=", Number(low) * 1000 - SPARE_MILLISECONDS),
      ...test("<=", Number(high) * 1000 + SPARE_MILLISECONDS),
    ];
  },
});

/**
 * Statistics keep 32 characters of a text, and writers differ on what follows them. Spark orders text by its bytes, which
 * may be no UTF-8. So a bound is a short start of the text, in characters that are in one order in every encoding.
 */
const plainStart = (value: string): string => /^[ -\ud7fe]{0,31}/.exec(value)?.[0] ?? "";

/** It is above every text that starts so. */
const successor = (start: string): string =>
  start.slice(0, -1) + String.fromCharCode(start.charCodeAt(start.length - 1) + 1);

const texts: Summary = {
  aggregates: (column) => ends(column).map((end) => `left(${end}, 32)`),
  tests([low = "", high = ""]) {
    const [from, to] = [plainStart(low), plainStart(high)];
    const upper = to === high ? [`<= ${quoteText(high)}`] : to === "" ? [] : [`< ${quoteText(successor(to))}`];
    return [`>= ${quoteText(from)}`, ...upper];
  },
};

/** Statistics need not order NaN and -0.0 as a comparison does, and have no range of booleans or bytes. */
const unbounded: Summary = { aggregates: () => [], tests: () => [] };

function summaryOf({ name, type: own }: Field, partitionedBy: readonly string[]): Summary {
  const type = heldType(own);
  const isNumber = isInteger(type) || type.kind === "DECIMAL";
  const isPartition = partitionedBy.some((column) => sameName(column, name));
  if (type.kind === "DATE" || (isPartition && (isNumber || type.kind === "BOOLEAN"))) return listed(type);
  if (isNumber) return exactly(type);
  if (type.kind === "TIMESTAMP" || type.kind === "TIMESTAMPTZ") return times(type);
  return type.kind === "VARCHAR" ? texts : unbounded;
}

export interface BoundsQuestion {
  /** It gives one row, all of text. */
  readonly sql: string;
  read(row: readonly unknown[]): KeyBounds;
}

export function boundsQuestion(keys: Query, partitionedBy: readonly string[]): BoundsQuestion {
  const columns = outputsOf(keys).map((column, at) => {
    const summary = summaryOf(column, partitionedBy);
    return { name: `k${at}`, summary, aggregates: [`count(k${at})`, ...summary.aggregates(`k${at}`)] };
  });
  const items = ["count(*)", ...columns.flatMap(({ aggregates }) => aggregates)];
  const from = `(\n${sparkQuery(keys)}\n) AS _keys(${columns.map(({ name }) => name).join(", ")})`;
  return {
    sql: `SELECT ${items.map((item) => `CAST(${item} AS STRING)`).join(", ")}\nFROM ${from}`,
    read(row) {
      const [count, ...cells] = row.map(String);
      const bounds = columns.map(({ summary, aggregates }) => {
        const [filled, ...found] = cells.splice(0, aggregates.length);
        return { hasNull: filled !== count, tests: filled === "0" ? undefined : summary.tests(found) };
      });
      return { isEmpty: count === "0", columns: bounds };
    },
  };
}

/** The conditions that every key meets in this column. */
export function withinBound(column: string, { hasNull, tests }: Bound): string[] {
  if (!tests) return [`${column} IS NULL`];
  const all = tests.map((test) => `${column} ${test}`);
  return hasNull && all.length > 0 ? [`(${all.join(" AND ")} OR ${column} IS NULL)`] : all;
}
