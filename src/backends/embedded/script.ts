/** Statements of the user's, run as they are written. */
import type { DuckDBConnection, DuckDBMaterializedResult } from "@duckdb/node-api";
import * as duckdb from "@duckdb/node-api";
import type { TextResult, TextRow } from "../../core/result.js";
import { types } from "../../core/types.js";
import { fromDuckType } from "../../dialects/duckdb/types.js";
import type { Session } from "./session.js";
import { textRows } from "./vectors.js";

/** A finished result cannot be wrapped in a cast, so it passes through a temporary table to get DuckDB's own text. */
async function asText(connection: DuckDBConnection, result: DuckDBMaterializedResult): Promise<TextRow[]> {
  const definitions = result.columnTypes().map((type, index) => `c${index} ${type.alias ?? type}`);
  await connection.run(`CREATE OR REPLACE TEMP TABLE _ingot_result (${definitions.join(", ")})`);
  const appender = await connection.createAppender("_ingot_result", "main", "temp");
  for (let index = 0; index < result.chunkCount; index++) appender.appendDataChunk(result.getChunk(index));
  appender.closeSync();
  const texts = await connection.run("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM temp.main._ingot_result");
  return Array.from({ length: texts.chunkCount }, (_, index) => textRows(texts.getChunk(index))).flat();
}

/** Given several queries at once, DuckDB returns the rows of the first. */
async function runEach(
  connection: DuckDBConnection,
  sql: string,
  onCount?: (count: unknown) => void,
): Promise<DuckDBMaterializedResult | undefined> {
  // The extra statement keeps a script of nothing but comments from being an error.
  const statements = await connection.extractStatements(`SELECT 1;${sql}`);
  let result: DuckDBMaterializedResult | undefined;
  for (let index = 1; index < statements.count; index++) {
    const prepared = await statements.prepare(index);
    result = await prepared.run().finally(() => prepared.destroySync());
    const adds = [duckdb.StatementType.INSERT, duckdb.StatementType.CREATE].includes(result.statementType);
    if (adds && result.chunkCount > 0) onCount?.(result.getChunk(0).getColumnValues(0)[0]);
  }
  return result;
}

/**
 * A statement that writes rows gives their `Count`, and any other that is no query gives no columns.
 * `onCount` hears how many rows each INSERT or CREATE has added.
 */
export function runScript(session: Session, sql: string, onCount?: (count: unknown) => void): Promise<TextResult> {
  return session.call(async (connection) => {
    const result = await runEach(connection, sql, onCount);
    if (result?.returnType === duckdb.ResultReturnType.CHANGED_ROWS && result.rowCount > 0)
      return {
        columns: [{ name: "Count", type: types.BIGINT }],
        rows: [[String(result.getChunk(0).getColumnValues(0)[0])]],
      };
    if (result?.returnType !== duckdb.ResultReturnType.QUERY_RESULT || result.columnCount === 0)
      return { columns: [], rows: [] };
    const columns = result
      .columnTypes()
      .map((type, index) => ({ name: result.columnName(index), type: fromDuckType(type) }));
    return { columns, rows: result.rowCount === 0 ? [] : await asText(connection, result) };
  });
}
