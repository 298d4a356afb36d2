import { present } from "../diagnostic.js";
import { cast, compare, outputsOf } from "../ir/build.js";
import type { Expr, Query } from "../ir/nodes.js";
import { rowHash } from "../ir/row-hash.js";
import type { TableName } from "../relation.js";
import { type Clock, type Coding, epochUnit, type Window } from "../time.js";
import { type Field, findNamed, isInteger, sameName } from "../types.js";

export type ColumnChange =
  /** Old rows hold NULL. */
  | { readonly kind: "add"; readonly column: Field }
  | { readonly kind: "drop"; readonly name: string }
  /** Every stored value fits the new type. */
  | { readonly kind: "widen"; readonly column: Field };

function changed(columns: readonly Field[], change: ColumnChange): readonly Field[] {
  if (change.kind === "add") return [...columns, change.column];
  if (change.kind === "drop") return columns.filter(({ name }) => !sameName(name, change.name));
  return columns.map((column) => (sameName(column.name, change.column.name) ? change.column : column));
}

export const changedColumns = (columns: readonly Field[], changes: readonly ColumnChange[]): readonly Field[] =>
  changes.reduce(changed, columns);

/** A table's clock column, with its type. */
export type ClockField = Field & Coding;

/** A hint for storage that has partitions of its own. It never changes which rows a table holds. */
export type Layout = { readonly clock: Clock } | { readonly columns: readonly string[] };

/** The columns whose every value may have a folder. An epoch would have one for each second. */
export function folderColumns(layout: Layout | undefined, columns: readonly Field[]): readonly string[] {
  if (!layout || "columns" in layout) return layout?.columns ?? [];
  const column = findNamed(columns, layout.clock.column);
  return column && !(isInteger(column.type) && epochUnit(layout.clock.encoding)) ? [column.name] : [];
}

/**
 * What a backend can do to one table. Each is atomic on every backend. A write creates its schema if need be.
 * Rows are written by column name; a `query` for an existing table has exactly that table's columns and types,
 * and may read the table as it was before the write.
 */
export type Write = { readonly table: TableName } & (
  | { readonly kind: "view"; readonly query: Query }
  /** Creates or replaces the table; a view of that name goes too. A failure leaves the old one. */
  | { readonly kind: "replace-table"; readonly query: Query; readonly layout?: Layout | undefined }
  /** Every row of `query` lies in `windows`. An empty query clears them. */
  | {
      readonly kind: "replace-windows";
      readonly query: Query;
      readonly clock: ClockField;
      readonly windows: readonly Window[];
    }
  /** Deletes the rows whose `column` lies from `low` to `high`, both included (timestamps as text), then inserts all of `query`. */
  | {
      readonly kind: "replace-between";
      readonly query: Query;
      readonly column: Field;
      readonly low: string;
      readonly high: string;
    }
  /**
   * Deletes the rows that match a row of `keys` on all of its columns, NULL-safely, then inserts `query`. With `hashOf`,
   * the keys hold no NULL, and the last is the row hash of those columns.
   */
  | { readonly kind: "replace-keys"; readonly query: Query; readonly keys: Query; readonly hashOf?: readonly Field[] }
  /** Replaces every row and keeps the table's definition. */
  | { readonly kind: "replace-rows"; readonly query: Query }
  | { readonly kind: "append"; readonly query: Query }
  /** A backend that cannot make a change in place rewrites the table. */
  | { readonly kind: "alter"; readonly changes: readonly ColumnChange[] }
  /** `table` takes the rows, columns and layout of `from`, which is then gone. */
  | { readonly kind: "swap"; readonly from: TableName }
  /** A table or a view, if there is one. */
  | { readonly kind: "drop" }
);

/** The writes that may find no table, and so no schema. */
export const creates = (write: Write): boolean => ["view", "replace-table", "swap"].includes(write.kind);

/** The write with each of its queries changed. */
export const mapQueries = (write: Write, change: (query: Query) => Query): Write => ({
  ...write,
  ...("query" in write && { query: change(write.query) }),
  ...("keys" in write && { keys: change(write.keys) }),
});

export type KeyedWrite = Extract<Write, { readonly kind: "replace-keys" }>;

/** When a stored row matches a row of the keys. `stored` gives one of its columns, and `keys` are by position. */
export function keyMatch(
  { keys: query, hashOf }: KeyedWrite,
  stored: (column: Field) => Expr,
  keys: readonly Expr[],
): Expr[] {
  return outputsOf(query).map((column, at) => {
    const value = hashOf && at === keys.length - 1 ? rowHash(hashOf.map(stored)) : stored(column);
    return compare(hashOf ? "=" : "IS NOT DISTINCT FROM", value, cast(present(keys[at], "key"), value.type));
  });
}
