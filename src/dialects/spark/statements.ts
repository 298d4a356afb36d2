/** The statements that carry out a `Write`. A table's rows change in exactly one of them, which is one Delta commit. */

import { present } from "../../core/diagnostic.js";
import { heldType } from "../../core/held-types.js";
import {
  and,
  boolean,
  cast,
  columnNamed,
  compare,
  conform,
  derived,
  nullOf,
  outputsOf,
  ref,
  scan,
  selectAll,
  text,
  unionAll,
} from "../../core/ir/build.js";
import { inWindows, isCoded } from "../../core/ir/clock.js";
import type { Expr, Query, Select } from "../../core/ir/nodes.js";
import { scansOf } from "../../core/ir/walk.js";
import { unpredictableIn } from "../../core/links/layout.js";
import {
  type ClockField,
  type ColumnChange,
  changedColumns,
  type KeyedWrite,
  type Write,
} from "../../core/plan/write.js";
import { companionTable, type TableName, tableKey } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { ceilTo, formatInstant, type Instant, type Window } from "../../core/time.js";
import { type Field, findNamed, isTemporal, sameName, sameType, storedType } from "../../core/types.js";
import { keyCondition } from "../printer/key-match.js";
import { type BoundsQuestion, boundsQuestion, type KeyBounds, withinBound } from "./key-bounds.js";
import { markProperties } from "./mark.js";
import { sparkExpr, sparkQuery, sparkViewQuery } from "./print.js";
import { quoteName, quoteTable, quoteText } from "./quote.js";
import {
  needsColumnMapping,
  type Properties,
  partitionColumns,
  printProperties,
  typeProperties,
} from "./table-options.js";
import { containsType, sparkType } from "./types.js";

/** What the catalog says of a table or view. */
export interface Shape extends TableInfo {
  readonly isDelta: boolean;
  readonly partitionedBy: readonly string[];
  readonly properties: Properties;
  /** The SQL of a view. */
  readonly definition?: string | undefined;
  readonly comment?: string | undefined;
  /** The properties that outlast a rebuild, with their exact values. Looked up only for one. */
  readonly chosen?: Properties | undefined;
}

export type Shapes = (table: TableName) => Shape | undefined;

/** It makes one commit and leaves the table's definition. */
export const writesOnlyRows = ({ kind }: Write): boolean =>
  ["append", "replace-rows", "replace-keys", "replace-between", "replace-windows"].includes(kind);

/** The tables whose shapes the statements of a write depend on. */
export function tablesToDescribe(write: Write): TableName[] {
  if (write.kind === "swap") return [write.table, write.from];
  return writesOnlyRows(write) && write.kind !== "replace-windows" ? [] : [write.table];
}

export const quoteSchema = ({ catalog, schema }: Pick<TableName, "catalog" | "schema">): string =>
  [catalog ?? [], schema].flat().map(quoteName).join(".");

export const createSchema = (table: Pick<TableName, "catalog" | "schema">): string =>
  `CREATE SCHEMA IF NOT EXISTS ${quoteSchema(table)}`;

export const drop = (kind: TableInfo["kind"], table: TableName): string =>
  `DROP ${kind.toUpperCase()} IF EXISTS ${quoteTable(table)}`;

const nameList = (names: readonly string[]): string => `(${names.map(quoteName).join(", ")})`;
const columnList = (query: Query): string => nameList(outputsOf(query).map(({ name }) => name));

/** A table or view that is to be defined anew. */
interface Place {
  readonly table: TableName;
  /** What has the name now. */
  readonly old: Shape | undefined;
  readonly project: string | undefined;
  readonly home: string | undefined;
}

/** A new definition has only the comment and the properties that it states. */
function annotations({ table, old, project, home }: Place, own: Properties): string {
  const comment = old?.comment === undefined ? "" : `\nCOMMENT ${quoteText(old.comment)}`;
  return `${comment}\n${printProperties({ ...old?.chosen, ...own, ...markProperties(table, project, home) })}`;
}

/** No table can have a column of a bare NULL's type. */
export function storable(query: Query): Query {
  const columns = outputsOf(query);
  const stored = columns.map(({ name, type }) => ({ name, type: storedType(type) }));
  return stored.every(({ type }, index) => sameType(type, present(columns[index]).type))
    ? query
    : conform(query, stored);
}

function createTable(place: Place, query: Query, partitionedBy: readonly string[]): string {
  const columns = outputsOf(query);
  const mapping: Properties = columns.some(needsColumnMapping) ? { "delta.columnMapping.mode": "name" } : {};
  const partitions = partitionedBy.length === 0 ? "" : `\nPARTITIONED BY ${nameList(partitionedBy)}`;
  const notes = annotations(place, { ...mapping, ...typeProperties(columns) });
  return `CREATE OR REPLACE TABLE ${quoteTable(place.table)} USING delta${partitions}${notes} AS\n${sparkQuery(storable(query))}`;
}

export const viewText = (query: Query): string => sparkViewQuery(storable(query));

const createView = (place: Place, query: Query): string =>
  `CREATE OR REPLACE VIEW ${quoteTable(place.table)}${annotations(place, typeProperties(outputsOf(query)))} AS\n${viewText(query)}`;

/** Only a Delta table can be replaced by one. Anything else is dropped, once the new rows are safe in a draft. */
function replaceTable(place: Place, query: Query, partitionedBy: readonly string[]): string[] {
  const { table, old } = place;
  if (!old || old.isDelta) return [createTable(place, query, partitionedBy)];
  const draft = companionTable(table, "draft");
  return [
    createSchema(draft),
    createTable({ ...place, table: draft, old: undefined }, query, []),
    drop(old.kind, table),
    createTable(place, selectAll(scan(draft, outputsOf(storable(query)))), partitionedBy),
    drop("table", draft),
  ];
}

/** A table gives way only to a view that Spark has accepted. */
const replaceWithView = (place: Place, query: Query): string[] =>
  place.old?.kind === "table"
    ? [`DESCRIBE QUERY ${sparkQuery(query)}`, drop("table", place.table), createView(place, query)]
    : [createView(place, query)];

const hasPlainBounds = (clock: ClockField): boolean => isTemporal(clock.type) && !isCoded(clock.type, clock);

/** Delta takes only comparisons of a bare column with a literal here. */
function windowCondition({ name, type }: Field, windows: readonly Window[]): string {
  const bound = (instant: Instant): string =>
    `${sparkType(type)} ${quoteText(formatInstant(type.kind === "DATE" ? ceilTo(instant, "day") : instant))}`;
  const column = quoteName(name);
  return windows.map(({ start, end }) => `${column} >= ${bound(start)} AND ${column} < ${bound(end)}`).join("\n  OR ");
}

/** REPLACE WHERE takes columns only by position. */
function inTableOrder(query: Query, shape: Shape | undefined): Query {
  const columns = outputsOf(query);
  if (!shape || shape.columns.every(({ name }, index) => sameName(name, columns[index]?.name ?? ""))) return query;
  return conform(
    query,
    shape.columns.map((column) => findNamed(columns, column.name) ?? column),
  );
}

const readsTable = (query: Query, table: TableName): boolean =>
  scansOf(query).some(({ relation }) => relation.kind === "table" && tableKey(relation) === tableKey(table));

const insert = (table: TableName, query: Query): string =>
  `INSERT INTO ${quoteTable(table)} ${columnList(query)}\n${sparkQuery(query)}`;

/** One source holds the keys to delete and the rows to insert. A row to insert matches nothing. */
function deleteAndInsert(write: KeyedWrite, bounds: KeyBounds | undefined): string {
  const { table, keys, query } = write;
  if (bounds?.isEmpty) return insert(table, query);
  const [old, fresh] = [derived(keys, "_keys"), derived(query, "_rows")];
  const branch = (from: typeof old): Select => {
    const slots = (of: typeof old, prefix: string) =>
      of.columns.map((column, index) => ({
        name: prefix + index,
        expr: of === from ? ref(column) : nullOf(column.type),
      }));
    const items = [{ name: "is_key", expr: boolean(from === old) }, ...slots(old, "k"), ...slots(fresh, "c")];
    return { kind: "select", items, from, span: from.span };
  };
  const branches = [branch(old), branch(fresh)];
  const columns = outputsOf(branch(old));
  const source = sparkQuery(unionAll(branches, columns));
  const stored = ({ name }: Field): string => `_old.${quoteName(name)}`;
  const key = (_: Field, index: number): string => `_new.k${index}`;
  // Under <=>, each row to insert would be tried against each stored NULL.
  const equals = (index: number): string => (bounds?.columns[index]?.hasNull === false ? "=" : "<=>");
  const same = write.hashOf
    ? [sparkExpr(...keyCondition(write, { stored, key }))]
    : old.columns.map((column, index) => `${stored(column)} ${equals(index)} ${key(column, index)}`);
  const within = (name: (column: Field, index: number) => string): string[] =>
    (bounds?.columns ?? []).flatMap((bound, index) => withinBound(name(present(old.columns[index]), index), bound));
  // Keys that are looked up in the table itself need no other files of it either.
  const ownKeys = readsTable(keys, table) ? within((_, index) => `k${index}`) : [];
  const wanted =
    ownKeys.length > 0 ? `SELECT * FROM (\n${source}\n) WHERE NOT is_key OR ${ownKeys.join(" AND ")}` : source;
  return [
    `MERGE INTO ${quoteTable(table)} AS _old`,
    `USING (\n${wanted}\n) AS _new`,
    `ON ${["_new.is_key", ...same, ...within(stored)].join(" AND ")}`,
    "WHEN MATCHED THEN DELETE",
    `WHEN NOT MATCHED AND NOT _new.is_key THEN INSERT ${columnList(query)}`,
    `VALUES (${fresh.columns.map((_, index) => `_new.c${index}`).join(", ")})`,
  ].join("\n");
}

/** The stored values of a column that meet a condition. */
function storedValues(table: TableName, column: Field, condition: (value: Expr) => Expr): Query {
  const from = scan(table, [column]);
  return { ...selectAll(from, condition(columnNamed(from, column.name))), distinct: { on: [] } };
}

/** The write in terms of keys, if it takes a MERGE. */
function byKeys(write: Write): KeyedWrite | undefined {
  const deleting = (query: Query, column: Field, condition: (value: Expr) => Expr): KeyedWrite => ({
    kind: "replace-keys",
    table: write.table,
    query,
    keys: storedValues(write.table, column, condition),
  });
  if (write.kind === "replace-windows" && write.windows.length > 0 && !hasPlainBounds(write.clock))
    return deleting(write.query, write.clock, (value) => inWindows(value, write.windows, write.clock));
  if (write.kind !== "replace-between") return write.kind === "replace-keys" ? write : undefined;
  const bound = (value: string): Expr => cast(text(value), write.column.type);
  return deleting(write.query, write.column, (value) =>
    and([compare(">=", value, bound(write.low)), compare("<=", value, bound(write.high))]),
  );
}

/** What to ask just before a write, so that its statement reads fewer files. It is right without the answer too. */
export function questionBefore(write: Write, shape: Shape | undefined): BoundsQuestion | undefined {
  const { keys, hashOf } = byKeys(write) ?? {};
  if (!keys || unpredictableIn(keys)) return undefined;
  // No column holds a row's hash.
  const columns = outputsOf(keys).slice(0, hashOf ? -1 : undefined);
  return columns.length > 0
    ? boundsQuestion(hashOf ? conform(keys, columns) : keys, shape?.partitionedBy ?? [])
    : undefined;
}

function addColumns(table: TableName, columns: readonly Field[]): string[] {
  const hasTimestamp = columns.some(({ type }) => containsType(heldType(type), ({ kind }) => kind === "TIMESTAMP"));
  const properties = {
    ...(hasTimestamp ? { "delta.feature.timestampNtz": "supported" } : {}),
    ...typeProperties(columns),
  };
  const definitions = columns.map(({ name, type }) => `${quoteName(name)} ${sparkType(storedType(type))}`);
  return [
    ...(Object.keys(properties).length === 0
      ? []
      : [`ALTER TABLE ${quoteTable(table)} SET ${printProperties(properties)}`]),
    `ALTER TABLE ${quoteTable(table)} ADD COLUMNS (${definitions.join(", ")})`,
  ];
}

/** Dropping or widening in place needs table features that older readers lack, so the table is rewritten. */
function alter(place: Place, changes: readonly ColumnChange[], guard: (rows: Query) => Query): string[] {
  const { table, old } = place;
  if (changes.length === 0) return [];
  const added = changes.flatMap((change) => (change.kind === "add" ? [change.column] : []));
  if (added.length === changes.length && !added.some(needsColumnMapping)) return addColumns(table, added);
  if (!old) return [`DESCRIBE TABLE ${quoteTable(table)}`];
  const columns = changedColumns(old.columns, changes);
  const kept = old.columns.filter(({ name }) => !findNamed(added, name));
  const partitionedBy = partitionColumns({ columns: old.partitionedBy }, columns);
  return [createTable(place, guard(conform(selectAll(scan(table, kept)), columns)), partitionedBy)];
}

/** What only a run adds to the statements, and printed ones do without. */
export interface Sending {
  readonly bounds?: KeyBounds | undefined;
  /** For the mark. Each target has its own state, so only the table can tell another whose it is. */
  readonly home?: string | undefined;
  /** Wraps each query whose rows go into the table. */
  readonly guard?: (rows: Query) => Query;
}

export function writeStatements(
  given: Write,
  shapeOf: Shapes,
  project?: string,
  { bounds, home, guard = (rows) => rows }: Sending = {},
): readonly string[] {
  const write = "query" in given && given.kind !== "view" ? { ...given, query: guard(given.query) } : given;
  const { table } = write;
  const old = shapeOf(table);
  const place = { table, old, project, home };
  switch (write.kind) {
    case "view":
      return replaceWithView(place, write.query);
    case "replace-table":
      return replaceTable(place, write.query, partitionColumns(write.layout, outputsOf(write.query)));
    case "replace-windows": {
      const { query, clock, windows } = write;
      if (windows.length === 0) return [];
      if (!hasPlainBounds(clock)) return [deleteAndInsert(present(byKeys(write)), bounds)];
      const rows = sparkQuery(inTableOrder(query, old));
      return [`INSERT INTO ${quoteTable(table)}\nREPLACE WHERE ${windowCondition(clock, windows)}\n${rows}`];
    }
    case "replace-between":
    case "replace-keys":
      return [deleteAndInsert(present(byKeys(write)), bounds)];
    case "replace-rows":
      return [`INSERT OVERWRITE ${quoteTable(table)} ${columnList(write.query)}\n${sparkQuery(write.query)}`];
    case "append":
      return [insert(table, write.query)];
    case "alter":
      return alter(place, write.changes, guard);
    case "swap": {
      // Renaming a managed table moves its folder, which is not atomic on an object store.
      const from = shapeOf(write.from);
      if (!from) return [`DESCRIBE TABLE ${quoteTable(write.from)}`];
      const rows = guard(selectAll(scan(write.from, from.columns)));
      return [...replaceTable(place, rows, from.partitionedBy), drop(from.kind, write.from)];
    }
    case "drop":
      return old ? [drop(old.kind, table)] : [];
  }
}
