/** The statements that carry out a `Write`. They are sent as they are printed here. */
import { and, cast, compare, isEmptyQuery, outputsOf, ref, text } from "../../core/ir/build.js";
import { inWindows } from "../../core/ir/clock.js";
import type { Query } from "../../core/ir/nodes.js";
import type { ColumnChange, KeyedWrite, Write } from "../../core/plan/write.js";
import { quoteName, quoteTable } from "../../core/quote.js";
import { type TableName, tableKey } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { type Field, isCollated, isNested } from "../../core/types.js";
import { keyCondition } from "../printer/key-match.js";
import { columnType, printExpr, printQuery } from "./print.js";

export interface WriteContext {
  /** What has the table's name now. DuckDB replaces or drops a view only as a view, and a table as a table. */
  readonly existing: TableInfo["kind"] | undefined;
  /** The write's query may read the table. */
  readonly readsItself: boolean;
}

export const createSchema = ({ catalog, schema }: Pick<TableName, "catalog" | "schema">): string =>
  `CREATE SCHEMA IF NOT EXISTS ${[catalog ?? [], schema].flat().map(quoteName).join(".")}`;

export const isTemporary = ({ catalog }: TableName): boolean => catalog === "temp";

const drop = (kind: TableInfo["kind"], table: TableName): string =>
  `DROP ${kind.toUpperCase()} IF EXISTS ${quoteTable(table)}`;

/** The rows are put aside first when the statements would change what the query reads. */
function withRows(query: Query, putAside: boolean, statements: (rows: string) => readonly string[]): readonly string[] {
  if (!putAside) return statements(printQuery(query));
  return [
    `CREATE TEMP TABLE _ingot_rows AS\n${printQuery(query)}`,
    ...statements("SELECT * FROM temp.main._ingot_rows"),
    "DROP TABLE temp.main._ingot_rows",
  ];
}

/** A collation inside a nested type can only be taken from a query. */
const canDefine = (query: Query): boolean => !outputsOf(query).some(({ type }) => isNested(type) && isCollated(type));

const definitions = (query: Query): string =>
  outputsOf(query)
    .map(({ name, type }) => `  ${quoteName(name)} ${columnType(type)}`)
    .join(",\n");

/** For a stored row `_old`, and a row `_keys` with the columns of the write's keys. */
export function matchesKeys(write: KeyedWrite): string {
  const of = (alias: string) => (column: Field) => `${alias}.${quoteName(column.name)}`;
  return printExpr(...keyCondition(write, { stored: of("_old"), key: of("_keys") }));
}

function alteration(change: ColumnChange): string {
  if (change.kind === "drop") return `DROP COLUMN ${quoteName(change.name)}`;
  const [name, type] = [quoteName(change.column.name), columnType(change.column.type)];
  return change.kind === "add" ? `ADD COLUMN ${name} ${type}` : `ALTER COLUMN ${name} TYPE ${type}`;
}

export function writeStatements(write: Write, { existing, readsItself }: WriteContext): readonly string[] {
  const table = quoteTable(write.table);
  const insert = (rows: string): string => `INSERT INTO ${table} BY NAME\n${rows}`;
  const replace = (query: Query, which: string): readonly string[] =>
    withRows(query, readsItself, (rows) => [`DELETE FROM ${table}${which}`, insert(rows)]);
  const makeWayFor = (kind: TableInfo["kind"]): string[] =>
    existing && existing !== kind ? [drop(existing, write.table)] : [];
  const createTable = `CREATE OR REPLACE ${isTemporary(write.table) ? `TEMP TABLE ${quoteName(write.table.name)}` : `TABLE ${table}`}`;
  const create = (rows: string): string[] => [...makeWayFor("table"), `${createTable} AS\n${rows}`];

  switch (write.kind) {
    case "view":
      return [...makeWayFor("view"), `CREATE OR REPLACE VIEW ${table} AS\n${printQuery(write.query)}`];
    case "replace-table":
      // An empty CREATE TABLE AS would hide the rows of a large INSERT that follows: see backends/duckdb/inserts.ts.
      if (isEmptyQuery(write.query) && canDefine(write.query))
        return [...makeWayFor("table"), `${createTable} (\n${definitions(write.query)}\n)`];
      return withRows(write.query, readsItself && existing === "view", create);
    case "replace-windows":
      return replace(write.query, `\nWHERE ${printExpr(inWindows(ref(write.clock), write.windows, write.clock))}`);
    case "replace-between": {
      const { column, low, high } = write;
      const [from, to] = [cast(text(low), column.type), cast(text(high), column.type)];
      const between = and([compare(">=", ref(column), from), compare("<=", ref(column), to)]);
      return replace(write.query, `\nWHERE ${printExpr(between)}`);
    }
    case "replace-keys":
      return replace(
        write.query,
        ` AS _old\nUSING (\n${printQuery(write.keys)}\n) AS _keys\nWHERE ${matchesKeys(write)}`,
      );
    case "replace-rows":
      return replace(write.query, "");
    case "append":
      return [insert(printQuery(write.query))];
    case "alter":
      return write.changes.map((change) => `ALTER TABLE ${table} ${alteration(change)}`);
    case "swap": {
      const { from } = write;
      // DuckDB renames only within a schema.
      return tableKey({ ...from, name: write.table.name }) === tableKey(write.table)
        ? [
            drop(existing ?? "table", write.table),
            `ALTER TABLE ${quoteTable(from)} RENAME TO ${quoteName(write.table.name)}`,
          ]
        : [...create(`SELECT * FROM ${quoteTable(from)}`), drop("table", from)];
    }
    case "drop":
      return [drop(existing ?? "table", write.table)];
  }
}
