import { isInS3 } from "./location.js";
import type { Connection } from "./model/connection.js";
import { type Field, sameName } from "./types.js";

export interface TableName {
  readonly kind: "table";
  readonly catalog?: string | undefined;
  readonly schema: string;
  readonly name: string;
  /** A scan reads just this of it. */
  readonly excerpt?: Excerpt | undefined;
}

/** Some files, by name, of one version of a table that keeps its earlier versions. */
export interface Excerpt {
  readonly version: number;
  readonly files: readonly string[];
  /** Some columns that make its partitions, with the text of the values that those files have. */
  readonly partitions: Readonly<Record<string, readonly string[]>>;
}

/** The files that only the earlier of two versions has, and those that only the later has. */
export interface FileChanges {
  readonly removed: Excerpt;
  readonly added: Excerpt;
  /** Where that is known. */
  readonly rowsAdded: number | undefined;
}

/** Of a target whose tables keep their earlier versions. */
export interface Versions {
  /** The one that this run reads, if it is held to one. */
  of(table: TableName): number | undefined;
  /** How that differs from an earlier one. Undefined where that can no longer be told. */
  since(table: TableName, version: number): Promise<FileChanges | undefined>;
}

/** A column that `key=value` folders give. */
export type FolderColumn = { readonly name: string } & (
  | { readonly from: "every-path" }
  /** A file outside such a folder has its own column of that name, or NULL. */
  | { readonly from: "some-paths" }
  /** The folder is above the wildcards, and speaks only for files that lack the column. Its value is URL-encoded. */
  | { readonly from: "fixed-part"; readonly value: string }
);

/** Files read in place. */
export interface FileSet {
  readonly kind: "files";
  readonly format: "parquet" | "csv" | "json" | "delta";
  /** Absolute, or in S3. A glob, except for a Delta folder. */
  readonly path: string;
  /** Of CSV. Without it, each file's own is guessed. */
  readonly delimiter?: string | undefined;
  /** Declared columns, which are cast to these types. */
  readonly columns?: readonly Field[] | undefined;
  readonly folders?: readonly FolderColumn[] | undefined;
  /** Exactly these files are read, whatever the glob matches by now. */
  readonly listed?: readonly string[] | undefined;
}

/** A glob that matches this very path. */
export const literalGlob = (path: string): string => path.replace(/[*?[]/g, "[$&]");

/** A table function with constant arguments, such as `read_csv('x.csv')`, as the model dialect spells it. */
export interface ExternalRows {
  readonly kind: "external";
  readonly sql: string;
}

/** A table or view of another database. */
export interface ForeignTable {
  readonly kind: "foreign";
  /** The source that it is, and its connection, by their names in the project. */
  readonly source: string;
  readonly connection: string;
  readonly system: Connection["system"];
  readonly table: TableName;
  /** The column that puts its rows in time. */
  readonly clock?: string | undefined;
  /** Just these are read, as these types. */
  readonly columns?: readonly Field[] | undefined;
  /** Without `columns`: the types that some of them are read as. */
  readonly declared?: readonly Field[] | undefined;
  /** Only these of its pieces are read. */
  readonly listed?: readonly string[] | undefined;
}

/** Anything stored that a query can scan. */
export type Relation = TableName | FileSet | ForeignTable | ExternalRows;

/** Only ingot can bring its rows to DuckDB, so no stored view can read it. */
export const isRemote = (relation: Relation): boolean =>
  relation.kind === "foreign" || (relation.kind === "files" && isInS3(relation.path));

/** Printed SQL calls the database of a connection so. */
export const foreignCatalog = (connection: string): string => `connection_${connection}`;

/** For people. */
export const foreignLabel = ({ connection, table }: Pick<ForeignTable, "connection" | "table">): string =>
  `${tableLabel(table)} of connection ${connection}`;

export const tableName = (schema: string, name: string): TableName => ({ kind: "table", schema, name });

/** For people. Never put it in SQL: the dialects quote. */
export const tableLabel = ({ catalog, schema, name }: TableName): string =>
  [catalog, schema, name].filter((part) => part !== undefined).join(".");

/** Equal for two names of one table. */
export const tableKey = (table: TableName): string => tableLabel(table).toLowerCase();

export const isCompanion = ({ schema }: TableName): boolean => schema.endsWith("__ingot");

/** The schema beside which this one holds an environment's tables, or helpers. Otherwise the schema itself. */
export const baseSchema = (schema: string): string => schema.replace(/__env_.*|__ingot$/, "");

/** The schema of the target that builds a table, where the table's own does not show it. */
export const homeFor = (table: TableName, targetSchema: string): string | undefined =>
  sameName(baseSchema(table.schema), baseSchema(targetSchema)) ? undefined : targetSchema;

/** A helper table that belongs to `table`, kept out of the user's schema. */
export const companionTable = (table: TableName, role: string): TableName => ({
  ...table,
  schema: isCompanion(table) ? table.schema : `${table.schema}__ingot`,
  name: `${table.name}__${role}`,
});
