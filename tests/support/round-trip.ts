import type { DuckDBConnection } from "@duckdb/node-api";
import { expect } from "vitest";
import { outputsOf } from "../../src/core/ir/build.js";
import type { Query } from "../../src/core/ir/nodes.js";
import { typeText } from "../../src/core/types.js";
import { printQuery } from "../../src/dialects/duckdb/print.js";
import { fromDuckType } from "../../src/dialects/duckdb/types.js";

/** Floats are rounded, since the order of a sum can differ between two plans. */
async function resultOf(connection: DuckDBConnection, sql: string, ordered: boolean) {
  const result = await connection.runAndReadAll(sql);
  const rows = result
    .getRowsJson()
    .map((row) =>
      JSON.stringify(row, (_, value) => (typeof value === "number" ? Number(value.toPrecision(11)) : value)),
    );
  const columns = result.columnTypes().map((type, at) => `${result.columnName(at)} ${typeText(fromDuckType(type))}`);
  return { columns, rows: ordered ? rows : rows.sort() };
}

/** The printed query gives what DuckDB gives for `plain`, and the IR has foretold its names and types. */
export async function expectSameResult(connection: DuckDBConnection, query: Query, plain: string, ordered = false) {
  const expected = await resultOf(connection, plain, ordered);
  expect(outputsOf(query).map(({ name, type }) => `${name} ${typeText(type)}`)).toEqual(expected.columns);
  expect(await resultOf(connection, printQuery(query), ordered)).toEqual(expected);
}
