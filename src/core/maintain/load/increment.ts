/** What every write strategy works with. */

import { failure } from "../../diagnostic.js";
import { conform, outputsOf, scan, selectAll } from "../../ir/build.js";
import type { Query } from "../../ir/nodes.js";
import type { Model } from "../../model/project.js";
import type { Planner } from "../../plan/plan.js";
import { check } from "../../plan/plan.js";
import { quoteName } from "../../quote.js";
import type { TextResult } from "../../result.js";
import { didYouMean } from "../../suggest.js";
import { type Field, findNamed } from "../../types.js";
import type { Compiled } from "../situation.js";

export interface LoadJob {
  readonly compiled: Compiled;
  readonly model: Model;
  readonly allowColumnRemoval?: boolean | undefined;
}

/** New rows for a table that exists. */
export interface Increment extends LoadJob {
  /** The table's, after any schema change. */
  readonly columns: readonly Field[];
  /** Staged. A column that the table has is of the table's type. */
  readonly rows: Query;
}

export const raw = (sql: string): { readonly raw: string } => ({ raw: sql });
export const namesOf = (columns: readonly Field[]): string => columns.map(({ name }) => name).join(", ");
export const qualified = (alias: string, { name }: Pick<Field, "name">): string => `${alias}.${quoteName(name)}`;

/** A user's SQL may end in a comment. */
export const enclosed = (sql: string): string => `(${sql}\n)`;

export const storedRows = ({ model, columns }: Pick<Increment, "model" | "columns">): Query =>
  selectAll(scan(model.table, columns, { input: model.name }));

/** The new rows with exactly the table's columns. */
export const newRows = ({ rows, columns }: Increment): Query => conform(rows, columns);

/** The column that a setting names, with or without quotes. */
export function columnFor(columns: readonly Field[], written: string): Field | undefined {
  const name = written.trim();
  const isQuoted = name.startsWith('"') && name.endsWith('"');
  return findNamed(columns, isQuoted ? name.slice(1, -1).replaceAll('""', '"') : name);
}

export function needColumn(model: Model, columns: readonly Field[], written: string, role: string): Field {
  const column = columnFor(columns, written);
  if (column) return column;
  const guess = didYouMean(
    written,
    columns.map(({ name }) => name),
  );
  throw failure({
    code: "unknown-column",
    span: model.span,
    message: `${written} is ${role} of ${model.name}, but no column of it.`,
    help: `${guess}Its columns are ${namesOf(columns)}.`,
  });
}

/** A key, which is a column or else an expression, as SQL over `rows`. */
export function keySql(rows: Query, key: string): string {
  const column = columnFor(outputsOf(rows), key);
  return column ? quoteName(column.name) : enclosed(key);
}

/** Keys match NULL-safely. */
export const sameKeys = (left: string, right: string, keys: readonly Pick<Field, "name">[]): string =>
  keys.map((key) => `${qualified(left, key)} IS NOT DISTINCT FROM ${qualified(right, key)}`).join(" AND ");

const SHOWN_KEYS = 5;

/** The first few keys that several rows share, each with how many there are in all and how many rows it has. */
export function duplicateKeys({ sql }: Compiled, rows: Query, keys: readonly string[]): Promise<Query> {
  const values = keys.map((key, at) => raw(`${keySql(rows, key)} AS _key${at}`));
  const names = keys.map((_, at) => raw(`_key${at}`));
  return sql`SELECT count(*) OVER (), count(*), ${names} FROM (SELECT ${values} FROM ${rows}) AS _keys
    GROUP BY ${names} HAVING count(*) > 1 ORDER BY ${names} LIMIT ${raw(String(SHOWN_KEYS))}`;
}

/** What `duplicateKeys` found, in words. */
export function duplicatesText({ rows }: TextResult, keys: readonly string[]): string {
  const shown = rows.map(
    ([, count, ...cells]) => `${keys.map((key, at) => `${key} = ${cells[at] ?? "NULL"}`).join(", ")} (${count} rows)`,
  );
  const more = Number(rows[0]?.[0]) - rows.length;
  return `${shown.join("; ")}${more > 0 ? `; and ${more} more` : ""}`;
}

/** Which of two rows with one key should win is not for ingot to guess. */
export async function* refuseDuplicates(
  { compiled, model }: LoadJob,
  rows: Query,
  keys: readonly string[],
): Planner<void> {
  const shared = yield* check(`no two rows share ${keys.join(", ")}`, await duplicateKeys(compiled, rows, keys));
  if (shared.rows.length === 0) return;
  throw failure({
    code: "duplicate-key",
    span: model.span,
    message: `${model.name} gives duplicate keys: ${duplicatesText(shared, keys)}.`,
    help: `Keep one row for each key, as with QUALIFY row_number() OVER (PARTITION BY ${keys.join(", ")} ORDER BY ...) = 1.`,
  });
}
