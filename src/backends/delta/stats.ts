/** A file's statistics in Delta's JSON, from DuckDB's. A wrong bound hides rows, so a doubtful one is left out. */
import { isFloat, isNumeric, type SqlType } from "../../core/types.js";
import type { Column } from "../delta-files/columns.js";

/** DuckDB's figures for one column of a file, as text. */
export type ColumnFigures = Readonly<Record<string, string | null | undefined>>;

const longestText = 64;

/** Numbers stay text from end to end: a double would round big integers and decimals. */
function bound(value: string | null | undefined, type: SqlType): string | undefined {
  if (value == null) return undefined;
  if (isNumeric(type)) return /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/.test(value) ? value : undefined;
  if (type.kind === "VARCHAR") return value.length <= longestText ? JSON.stringify(value) : undefined;
  const [, date, time, fraction = ""] =
    /^(\d{4}-\d\d-\d\d)(?: (\d\d:\d\d:\d\d)(?:\.(\d+))?(?:\+00)?)?$/.exec(value) ?? [];
  if (date && type.kind === "DATE") return `"${date}"`;
  if (!time || (type.kind !== "TIMESTAMP" && type.kind !== "TIMESTAMPTZ")) return undefined;
  // The protocol cuts timestamps down to milliseconds, and readers allow for it.
  return `"${date}T${time}.${fraction.padEnd(3, "0").slice(0, 3)}${type.kind === "TIMESTAMPTZ" ? "Z" : ""}"`;
}

function boundsOf(figures: ColumnFigures, type: SqlType): readonly string[] {
  // NaN sorts above every number, but Parquet's bounds leave it out.
  if (isFloat(type) && figures.has_nan !== "false") return [];
  if (figures.min_is_exact !== "true" || figures.max_is_exact !== "true") return [];
  const [low, high] = [bound(figures.min, type), bound(figures.max, type)];
  return low === undefined || high === undefined ? [] : [low, high];
}

/** `figures` is keyed by quoted column names. Nested columns get no statistics. */
export function statsJson(
  rows: string,
  columns: readonly Column[],
  figures: ReadonlyMap<string, ColumnFigures>,
): string {
  const known = columns.flatMap(({ name, stored, field }) => {
    const own = typeof field.type === "string" && figures.get(`"${name.replaceAll('"', '""')}"`);
    return own ? [{ name, values: [own.null_count, ...boundsOf(own, stored)] }] : [];
  });
  const object = (position: number): string =>
    `{${known.flatMap(({ name, values }) => (values[position] == null ? [] : `${JSON.stringify(name)}:${values[position]}`)).join(",")}}`;
  return `{"numRecords":${rows},"nullCount":${object(0)},"minValues":${object(1)},"maxValues":${object(2)}}`;
}
