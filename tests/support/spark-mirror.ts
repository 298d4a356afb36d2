/** The same tables in DuckDB and on Spark, to run one query on both. */
import type { DuckDBConnection } from "@duckdb/node-api";
import type { Backend } from "../../src/backends/backend.js";
import { mapScans } from "../../src/core/ir/walk.js";
import type { TextRow } from "../../src/core/result.js";
import { resolveSql } from "./sql.js";

export async function rowsOnDuckDb(connection: DuckDBConnection, sql: string): Promise<TextRow[]> {
  const result = await connection.runAndReadAll(`SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (\n${sql}\n)`);
  return result.getRows() as TextRow[];
}

/** The query's tables are looked for in `schema`. */
export async function rowsOnSpark(connection: DuckDBConnection, backend: Backend, schema: string, sql: string) {
  const query = await resolveSql(connection, sql);
  const moved = mapScans(query, (scan) =>
    scan.relation.kind === "table" ? { ...scan, relation: { ...scan.relation, schema } } : scan,
  );
  return { query, ...(await backend.rows(moved)) };
}
