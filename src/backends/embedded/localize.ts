/** Queries and writes in the terms of one database. */
import type { Query, Scan } from "../../core/ir/nodes.js";
import { isOpaque, mapScans, scansOf } from "../../core/ir/walk.js";
import type { Write } from "../../core/plan/write.js";
import { creates, mapQueries } from "../../core/plan/write.js";
import { quoteText } from "../../core/quote.js";
import type { TableInfo } from "../../core/result.js";
import { createSchema, isTemporary, writeStatements } from "../../dialects/duckdb/statements.js";
import type { Names } from "./names.js";

/** Files are read with the columns that the query was typed against, whatever they look like by now. */
export const pinColumns = (scan: Scan): Scan =>
  scan.relation.kind === "files" ? { ...scan, relation: { ...scan.relation, columns: scan.columns } } : scan;

export const localize = (query: Query, names: Names): Query =>
  mapScans(query, (scan) =>
    scan.relation.kind === "table" ? { ...scan, relation: names.qualify(scan.relation) } : pinColumns(scan),
  );

/** DuckDB strips its own name from the tables in a view, which undoes `qualify`. It leaves a string alone. */
const keepingCatalogs = (query: Query, names: Names): Query =>
  mapScans(query, (scan) =>
    scan.relation.kind === "table" && names.isAmbiguous(scan.relation.schema)
      ? { ...scan, relation: { kind: "external", sql: `query_table(${quoteText(names.quote(scan.relation))})` } }
      : scan,
  );

/** SQL that is kept as text may name any table. */
function readsItself(write: Write, names: Names): boolean {
  if (!("query" in write)) return false;
  const isWritten = ({ relation }: Scan): boolean =>
    relation.kind === "table" && names.key(relation) === names.key(write.table);
  return isOpaque(write.query) || scansOf(write.query).some(isWritten);
}

export function statementsFor(write: Write, names: Names, existing: TableInfo["kind"] | undefined): string[] {
  const table = names.qualify(write.table);
  const local = {
    ...mapQueries(write, (query) => localize(write.kind === "view" ? keepingCatalogs(query, names) : query, names)),
    table,
    ...("from" in write && { from: names.qualify(write.from) }),
  };
  const statements = writeStatements(local, { existing, readsItself: readsItself(write, names) });
  return [...(creates(write) && !isTemporary(table) ? [createSchema(table)] : []), ...statements];
}
