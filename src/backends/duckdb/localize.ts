/** Queries and writes in the terms of one database. */
import type { Query, Scan } from "../../core/ir/nodes.js";
import { isOpaque, mapScans, scansOf } from "../../core/ir/walk.js";
import type { Write } from "../../core/plan/write.js";
import { creates } from "../../core/plan/write.js";
import { quoteText } from "../../core/quote.js";
import type { TableInfo } from "../../core/result.js";
import { createSchema, writeStatements } from "../../dialects/duckdb/statements.js";
import type { Catalog } from "./catalog.js";

/** Files are read with the columns that the query was typed against, whatever they look like by now. */
export const pinColumns = (scan: Scan): Scan =>
  scan.relation.kind === "files" ? { ...scan, relation: { ...scan.relation, columns: scan.columns } } : scan;

export const localize = (query: Query, catalog: Catalog): Query =>
  mapScans(query, (scan) =>
    scan.relation.kind === "table" ? { ...scan, relation: catalog.qualify(scan.relation) } : pinColumns(scan),
  );

/** DuckDB strips its own name from the tables in a view, which undoes `qualify`. It leaves a string alone. */
const keepingCatalogs = (query: Query, catalog: Catalog): Query =>
  mapScans(query, (scan) =>
    scan.relation.kind === "table" && catalog.isAmbiguous(scan.relation.schema)
      ? { ...scan, relation: { kind: "external", sql: `query_table(${quoteText(catalog.quote(scan.relation))})` } }
      : scan,
  );

/** SQL that is kept as text may name any table. */
function readsItself(write: Write, catalog: Catalog): boolean {
  if (!("query" in write)) return false;
  const isWritten = ({ relation }: Scan): boolean =>
    relation.kind === "table" && catalog.key(relation) === catalog.key(write.table);
  return isOpaque(write.query) || scansOf(write.query).some(isWritten);
}

export function statementsFor(write: Write, catalog: Catalog, existing: TableInfo["kind"] | undefined): string[] {
  const table = catalog.qualify(write.table);
  const local = {
    ...write,
    table,
    ...("query" in write && {
      query: localize(write.kind === "view" ? keepingCatalogs(write.query, catalog) : write.query, catalog),
    }),
    ...("keys" in write && { keys: localize(write.keys, catalog) }),
    ...("from" in write && { from: catalog.qualify(write.from) }),
  };
  const statements = writeStatements(local, { existing, readsItself: readsItself(write, catalog) });
  return [...(creates(write) ? [createSchema(table)] : []), ...statements];
}
