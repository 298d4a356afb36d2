/** What the database holds. Any failed statement would abort a transaction, so nothing here finds out by trying. */

import { quoteText } from "../../core/quote.js";
import type { TableName } from "../../core/relation.js";
import type { TableInfo } from "../../core/result.js";
import { Names } from "../embedded/names.js";
import type { Session } from "../embedded/session.js";

export interface Entry {
  readonly table: TableName;
  readonly kind: TableInfo["kind"];
  readonly comment: string;
  /** A hash of its CREATE statement. */
  readonly definition: string;
}

/** In place of the definition of a table that was created since the last listing. */
export const UNREAD = "?";

export interface Lookup {
  entry(table: TableName): Promise<Entry | undefined>;
  /** Those of the tables that exist, by catalog key. */
  find(tables: readonly TableName[]): Promise<Map<string, Entry>>;
}

/** ingot's mark on what it built. */
export const tokenIn = (comment: string): string | undefined => /\[ingot ([0-9a-f]{16})\]/.exec(comment)?.[1];

const listings = {
  tables: `SELECT database_name AS db, schema_name AS sch, table_name AS name, 'table' AS kind, comment, md5(sql) AS definition
    FROM duckdb_tables()`,
  views: `SELECT database_name AS db, schema_name AS sch, view_name AS name, 'view', comment, md5(sql) FROM duckdb_views()`,
};

const everything = `${listings.tables} UNION ALL ${listings.views}`;

export class Catalog extends Names {
  /** Those of the tables that exist, by `key`. */
  async find(session: Session, tables: readonly TableName[]): Promise<Map<string, Entry>> {
    if (tables.length === 0) return new Map();
    const entries = await this.named(session, tables);
    return new Map(entries.map((entry) => [this.key(entry.table), entry]));
  }

  async entry(session: Session, table: TableName): Promise<Entry | undefined> {
    const entries = await this.named(session, [table]);
    const named = (wanted: TableName): Entry | undefined =>
      entries.find((each) => this.key(each.table) === this.key(wanted));
    // In `other.t`, `other` may be an attached database.
    const attached = { ...table, catalog: table.schema, schema: "main" };
    return named(table) ?? (this.qualify(table).catalog === undefined ? named(attached) : undefined);
  }

  async tables(session: Session, schema: string): Promise<TableName[]> {
    const entries = await this.list(session, everything, "db = $1 AND lower(sch) = lower($2) ORDER BY name", [
      this.name,
      schema,
    ]);
    return entries.map(({ table: { catalog: _, ...table } }) => table);
  }

  /** Of this database, by `key`. */
  async all(session: Session, kind: keyof typeof listings): Promise<Map<string, Entry>> {
    const entries = await this.list(session, listings[kind], `db = ${quoteText(this.name)}`);
    return new Map(entries.map((entry) => [this.key(entry.table), entry]));
  }

  async databases(session: Session): Promise<string[]> {
    return (await session.texts("SELECT database_name FROM duckdb_databases()")).map(([name]) => name ?? "");
  }

  async schemas(session: Session): Promise<string[]> {
    const rows = await session.texts("SELECT schema_name FROM duckdb_schemas() WHERE database_name = $1 ORDER BY 1", [
      this.name,
    ]);
    return rows.map(([name]) => name ?? "");
  }

  /** All that have one of these names, in any schema. Listing views costs most, so that waits until a table is missing. */
  private async named(session: Session, wanted: readonly TableName[]): Promise<Entry[]> {
    const names = wanted.map(({ name }) => name);
    const [condition, parameter] =
      names.length === 1
        ? ["lower(name) = lower($1)", names.join()]
        : [`lower(name) IN (SELECT lower(unnest(from_json($1, '["VARCHAR"]'))))`, JSON.stringify(names)];
    const tables = await this.list(session, listings.tables, condition, [parameter]);
    const found = new Set(tables.map(({ table }) => this.key(table)));
    if (wanted.every((table) => found.has(this.key(table)))) return tables;
    return [...tables, ...(await this.list(session, listings.views, condition, [parameter]))];
  }

  private async list(session: Session, listing: string, condition: string, parameters?: string[]): Promise<Entry[]> {
    const rows = await session.texts(`FROM (${listing}) WHERE ${condition}`, parameters);
    return rows.map(([catalog, schema, name, kind, comment, definition]) => ({
      table: { kind: "table", catalog: catalog ?? "", schema: schema ?? "", name: name ?? "" },
      kind: kind === "view" ? "view" : "table",
      comment: comment ?? "",
      definition: definition ?? "",
    }));
  }
}
