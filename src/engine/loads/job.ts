/** What every write strategy works with. */
import type { Transaction } from "../../backends/backend.js";
import { failure } from "../../core/diagnostic.js";
import { conform, outputsOf, scan, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import type { Model } from "../../core/model/project.js";
import { quoteName } from "../../core/quote.js";
import { didYouMean } from "../../core/suggest.js";
import { type Field, findNamed } from "../../core/types.js";
import type { Workspace } from "../workspace.js";

export interface Job {
  readonly ws: Workspace;
  readonly model: Model;
  readonly allowColumnRemoval?: boolean | undefined;
  readonly transaction: Pick<Transaction, "write" | "stage" | "script" | "describe" | "rows">;
}

/** New rows for a table that exists. */
export interface Increment extends Job {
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

/** The first few keys that several rows share, in words. Undefined if there are none. */
export async function duplicateKeys(
  { ws, transaction }: { readonly ws: Workspace; readonly transaction: Pick<Transaction, "rows"> },
  rows: Query,
  keys: readonly string[],
): Promise<string | undefined> {
  const values = keys.map((key, at) => raw(`${keySql(rows, key)} AS _key${at}`));
  const names = keys.map((_, at) => raw(`_key${at}`));
  const { rows: found } = await transaction.rows(
    await ws.sql`SELECT count(*) OVER (), count(*), ${names} FROM (SELECT ${values} FROM ${rows}) AS _keys
      GROUP BY ${names} HAVING count(*) > 1 ORDER BY ${names} LIMIT ${raw(String(SHOWN_KEYS))}`,
  );
  if (found.length === 0) return undefined;
  const shown = found.map(
    ([, count, ...cells]) => `${keys.map((key, at) => `${key} = ${cells[at] ?? "NULL"}`).join(", ")} (${count} rows)`,
  );
  const more = Number(found[0]?.[0]) - found.length;
  return `${shown.join("; ")}${more > 0 ? `; and ${more} more` : ""}`;
}

/** Which of two rows with one key should win is not for ingot to guess. */
export async function refuseDuplicates(job: Job, rows: Query, keys: readonly string[]): Promise<void> {
  const { model } = job;
  const shared = await duplicateKeys(job, rows, keys);
  if (shared === undefined) return;
  throw failure({
    code: "duplicate-key",
    span: model.span,
    message: `${model.name} gives duplicate keys: ${shared}.`,
    help: `Keep one row for each key, as with QUALIFY row_number() OVER (PARTITION BY ${keys.join(", ")} ORDER BY ...) = 1.`,
  });
}
