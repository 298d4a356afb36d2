/** The types of a few files: DuckDB's guess from all their rows, less the guesses that would change a value. */

import { quoteName } from "../../core/quote.js";
import type { FileSet } from "../../core/relation.js";
import { type Field, findNamed, isNumeric, isTemporal, type SqlType, types } from "../../core/types.js";
import { ownColumns } from "../../dialects/duckdb/files.js";
import type { Inspector } from "../context.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { spoilerSql } from "../seeds/inference.js";
import { leavesOf, mapLeaves } from "./leaves.js";

/** What decides whether a column of numbers can be a DOUBLE, and if not, which DECIMAL. */
export interface Digits {
  readonly path: string;
  /** A DOUBLE would round one of them. */
  readonly long: boolean;
  /** The most digits before the point, and after it. */
  readonly whole: number;
  readonly scale: number;
}

export interface Survey {
  /** NULL stands for a column in which no value was seen. */
  readonly columns: readonly Field[];
  readonly digits: readonly Digits[];
  /** The value that keeps a column of what look like numbers or dates as text. */
  readonly spoilers: readonly { readonly name: string; readonly value: string }[];
}

const significant = (number: string): string => `trim(regexp_replace(${number}, '[eE].*|[^0-9]', '', 'g'), '0')`;

/** Each is NULL for NULL. The greatest over a column's text is taken. */
const measures = {
  present: (value: string) => `${value} = ${value}`,
  // Up to 17 digits of a fraction are just how some programs print a DOUBLE. The cheap tests come first.
  long: (value: string) =>
    `CASE WHEN length(${value}) <= 15 OR contains(lower(${value}), 'e') THEN false
      WHEN length(trim(replace(${value}, '.', ''), ' -0')) > 17 OR abs(TRY_CAST(${value} AS DOUBLE)) >= 1e12
      THEN ${significant(value)} <> ${significant(`CAST(TRY_CAST(${value} AS DOUBLE) AS VARCHAR)`)} END`,
  whole: (value: string) => `length(split_part(ltrim(${value}, ' -'), '.', 1))`,
  // No DECIMAL is sure to hold a number with an exponent, or NaN.
  scale: (value: string) =>
    `CASE WHEN regexp_matches(${value}, '[a-zA-Z]') THEN 99 ELSE length(split_part(rtrim(${value}), '.', 2)) END`,
  container: (value: string) => `starts_with(${value}, '{') OR starts_with(${value}, '[')`,
  notBoolean: (value: string) => `lower(trim(${value})) NOT IN ('true', 'false')`,
  // DuckDB takes 31/01/26 for a time in the year 31.
  notDate: (value: string) => String.raw`regexp_matches(${value}, '^\s*\d\d?[-/ ]')`,
  // A code such as 0x1F, or the `true` of a file that DuckDB has united with one of numbers.
  notNumber: (value: string) =>
    `regexp_matches(${value}, '0[xXbB]') OR TRY_CAST(${value} AS DOUBLE) IS NULL AND ${value} IS NOT NULL`,
};
type Measure = keyof typeof measures;

function measuresOf(type: SqlType): Measure[] {
  if (isTemporal(type)) return ["present", "notDate"];
  if (type.kind === "BIGINT") return ["present", "notNumber", "long"];
  if (isNumeric(type)) return ["present", "notNumber", "long", "whole", "scale"];
  return type.kind === "BOOLEAN" ? ["present", "notBoolean"] : type.kind === "JSON" ? ["container"] : ["present"];
}

const misfits: readonly Measure[] = ["notBoolean", "notNumber", "notDate"];

function corrected(type: SqlType, found: (measure: Measure) => string | undefined): SqlType {
  // DuckDB makes JSON of mixed values, in which text keeps its quotes.
  if (type.kind === "JSON")
    return found("container") === "false" ? types.VARCHAR : found("container") ? type : types.NULL;
  if (!found("present")) return types.NULL;
  return misfits.some((measure) => found(measure) === "true") ? types.VARCHAR : type;
}

/** DuckDB calls a JSON key `ID_1` if there is also `id`. No record has a value under that name. */
function asSpelled(column: Field, all: readonly Field[]): Field {
  const name = column.name.replace(/_\d+$/, "");
  const twin = findNamed(all, name);
  return column.type.kind === "NULL" && twin && twin.name !== name && name !== column.name
    ? { ...column, name }
    : column;
}

/** `files` has `listed`, and no `columns`. */
export async function surveyFiles(reader: Inspector, files: FileSet): Promise<Survey> {
  const guessed = (await reader.describe(files))?.columns ?? [];
  if (files.format === "parquet") return { columns: guessed, digits: [], spoilers: [] };

  const leaves = guessed.flatMap(({ name, type }) => leavesOf(type, name).map((leaf) => ({ ...leaf, name })));
  const texts = guessed.filter(({ type }) => files.format === "csv" && type.kind === "VARCHAR");
  const probes = new Map([
    ...leaves.flatMap(({ name, path, type, greatest }) =>
      measuresOf(type)
        .filter((each) => files.format === "csv" || each !== "notNumber")
        .map((each) => [`${each} ${path}`, `max(${greatest(quoteName(name), measures[each])})`] as const),
    ),
    ...texts.map(({ name }) => [`spoiler ${name}`, spoilerSql(quoteName(name))] as const),
  ]);
  const { rows } = await reader.rows(
    duckdbQuery(
      textColumns(probes.size),
    )`SELECT ${[...probes.values()].join(", ")} FROM (${ownColumns(files, guessed)})`,
  );
  const answers = new Map([...probes.keys()].map((key, index) => [key, rows[0]?.[index] ?? undefined]));
  const columns = guessed.map(({ name, type }) => ({
    name,
    type: mapLeaves(type, name, (leaf, path) => corrected(leaf, (measure) => answers.get(`${measure} ${path}`))),
  }));
  return {
    columns: files.format === "json" ? columns.map((column) => asSpelled(column, columns)) : columns,
    digits: leaves
      .filter(({ type }) => isNumeric(type))
      .map(({ path }) => ({
        path,
        long: answers.get(`long ${path}`) === "true",
        // Counted from the width of a BIGINT, so that most batches have the same survey.
        whole: Math.max(Number(answers.get(`whole ${path}`) ?? 0), 19),
        scale: Number(answers.get(`scale ${path}`) ?? 0),
      })),
    spoilers: texts.flatMap(({ name }) => {
      const value = answers.get(`spoiler ${name}`);
      return value ? [{ name, value: value.slice(0, 100) }] : [];
    }),
  };
}
