/** A condition that every row of some data files meets, from what the log says of them. Delta skips the files that fail it. */
import { present } from "../../core/diagnostic.js";
import { formatInstant } from "../../core/time.js";
import { isInteger, isTemporal, type SqlType } from "../../core/types.js";
import { quoteText } from "../../dialects/spark/quote.js";
import { isOrdinaryTime, SPARE_MILLISECONDS } from "../../dialects/spark/statistics.js";
import { sparkType } from "../../dialects/spark/types.js";

/** A column whose value or range the log gives. `sql` reads it. */
export interface Axis {
  readonly sql: string;
  readonly type: SqlType;
}

export interface Axes {
  readonly partitions: readonly Axis[];
  readonly ranges: readonly Axis[];
}

type Text = string | null;

/** By axis. */
export interface LoggedFile {
  readonly values: readonly Text[];
  readonly ranges: readonly (readonly [min: Text, max: Text, nulls: Text])[];
}

/** The log's text for any other type depends on the writer. */
export const hasPlainValue = (type: SqlType): boolean =>
  isInteger(type) || ["DATE", "VARCHAR", "BOOLEAN"].includes(type.kind);

/** Statistics cut text short and round floats. */
export const hasPlainRange = (type: SqlType): boolean => isInteger(type) || isTemporal(type);

const MOST_TERMS = 64;

/** As a number that sorts. Undefined where the log has none that can be relied on. */
function boundOf(text: Text, type: SqlType): bigint | undefined {
  if (text === null) return undefined;
  if (isInteger(type)) return /^-?\d+$/.test(text) ? BigInt(text) : undefined;
  const time = Date.parse(/[T ][\d:.]+$/.test(text) ? `${text}Z` : text);
  return /^[1-9]\d{3}-/.test(text) && isOrdinaryTime(time) ? BigInt(time) : undefined;
}

/** `outward` is the direction in which a timestamp is given room. */
function literalOf(bound: bigint, type: SqlType, outward: -1 | 1): string {
  if (isInteger(type)) return String(bound);
  const spare = type.kind === "DATE" ? 0 : outward * SPARE_MILLISECONDS;
  return `${sparkType(type)} ${quoteText(formatInstant(Number(bound) + spare))}`;
}

const ascending = <T extends bigint | string>(a: T, b: T): number => Number(a > b) - Number(a < b);

function rangeTerm({ sql, type }: Axis, ranges: LoggedFile["ranges"]): string[] {
  const bounds = ranges.flatMap(([min, max]) => [boundOf(min, type), boundOf(max, type)]);
  const known = bounds.filter((bound) => bound !== undefined).sort(ascending);
  if (known.length < bounds.length) return [];
  const between = `${sql} BETWEEN ${literalOf(present(known[0]), type, -1)} AND ${literalOf(present(known.at(-1)), type, 1)}`;
  return [ranges.every(([, , nulls]) => nulls === "0") ? between : `(${between} OR ${sql} IS NULL)`];
}

/** Delta reads an empty partition value as NULL. */
function valueTerm({ sql, type }: Axis, values: readonly Text[]): string {
  const texts = new Set(values.flatMap((value) => (value || (value === "" && type.kind === "VARCHAR") ? value : [])));
  const literals = [...texts].map((value) => `CAST(${quoteText(value)} AS ${sparkType(type)})`);
  const terms = [
    ...(texts.size > 0 ? [`${sql} IN (${literals.join(", ")})`] : []),
    ...(values.every(Boolean) ? [] : [`${sql} IS NULL`]),
  ];
  return `(${terms.join(" OR ")})`;
}

/** Of many files, neighbours share a term. */
function rangesTerm(files: readonly LoggedFile[], axes: readonly Axis[]): string[] {
  const sorted = files.map(({ ranges }) => ranges).sort((a, b) => ascending(String(a), String(b)));
  const size = Math.ceil(files.length / MOST_TERMS);
  const terms = Array.from({ length: Math.ceil(files.length / size) }, (_, index) => {
    const group = sorted.slice(index * size, (index + 1) * size);
    return axes
      .flatMap((axis, at) =>
        rangeTerm(
          axis,
          group.map((ranges) => present(ranges[at])),
        ),
      )
      .join(" AND ");
  });
  return terms.length === 0 || terms.includes("") ? [] : [`(${[...new Set(terms)].join("\n  OR ")})`];
}

/**
 * The partitions of `files`, and the ranges of `ranged`. Undefined where that rules out no row. Delta skips nothing for
 * an OR that has both partitions and ranges in it.
 */
export function coverOf(
  files: readonly LoggedFile[],
  ranged: readonly LoggedFile[],
  { partitions, ranges }: Axes,
): string | undefined {
  const valuesAt = (at: number): Text[] => files.map(({ values }) => values[at] ?? null);
  const terms = [...partitions.map((axis, at) => valueTerm(axis, valuesAt(at))), ...rangesTerm(ranged, ranges)];
  return terms.length > 0 ? terms.join("\n  AND ") : undefined;
}
