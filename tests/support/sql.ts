/** Resolves SQL against the tables of a DuckDB connection, with no project around it. */
import type { DuckDBConnection } from "@duckdb/node-api";
import { failure, wholeFile } from "../../src/core/diagnostic.js";
import type { Query } from "../../src/core/ir/nodes.js";
import { quoteTable } from "../../src/core/quote.js";
import type { Catalog, Definitions } from "../../src/core/resolve/catalog.js";
import type { Clock } from "../../src/core/time.js";
import type { Field } from "../../src/core/types.js";
import { connect, openInstance } from "../../src/dialects/duckdb/connect.js";
import { type FrontEnd, openFrontEnd } from "../../src/dialects/duckdb/front-end.js";
import { printQuery } from "../../src/dialects/duckdb/print.js";
import { fromDuckType } from "../../src/dialects/duckdb/types.js";

export interface SqlOptions extends Partial<Definitions> {
  /** By a table's name as the SQL writes it, without `smelt.`. That name is also the scan's `input`. */
  readonly clocks?: Readonly<Record<string, Clock>>;
  readonly cte?: string;
}

let opened: Promise<FrontEnd> | undefined;

/** One for each test file. */
export function frontEnd(): Promise<FrontEnd> {
  opened ??= Promise.resolve(openFrontEnd());
  return opened;
}

/** An in-memory database on which `setup` has run. */
export async function database(setup = "SELECT 1"): Promise<DuckDBConnection> {
  const connection = await connect(await openInstance(":memory:"));
  await connection.run(setup);
  return connection;
}

/** Runs the query for no rows, because a PIVOT without a list cannot be prepared. */
async function columnsOf(connection: DuckDBConnection, sql: string): Promise<Field[]> {
  const result = await connection.run(`SELECT * FROM (${sql}) LIMIT 0`);
  return result.columnTypes().map((type, at) => ({ name: result.columnName(at), type: fromDuckType(type) }));
}

/** `t`, `schema.t` and `smelt.schema.t` name tables of the connection. */
export function catalogOf(
  connection: DuckDBConnection,
  { clocks = {}, functions = [], vars = {} }: SqlOptions = {},
): Catalog {
  return {
    functions,
    vars,
    async table({ path, span }) {
      const parts = path[0] === "smelt" ? path.slice(1) : path;
      const input = parts.join(".");
      const relation = { kind: "table", schema: parts.at(-2) ?? "main", name: parts.at(-1) ?? "" } as const;
      const columns = await columnsOf(connection, `FROM ${quoteTable(relation)}`).catch(() => {
        throw failure({ code: "unknown-table", message: `There is no table ${input}.`, help: "Create it.", span });
      });
      return { kind: "stored", relation, input, columns, clock: clocks[input] };
    },
    async hasFunction(name) {
      const found = await connection.runAndReadAll("FROM duckdb_functions() WHERE function_name = $1", [name]);
      return found.currentRowCount > 0;
    },
    probe: (query) =>
      columnsOf(connection, printQuery(query)).catch((error) => {
        throw failure({ code: "sql-error", message: error.message, help: "Correct the SQL.", span: query.span });
      }),
  };
}

/** The SQL counts as the file `model.sql`. */
export async function resolveSql(connection: DuckDBConnection, sql: string, options: SqlOptions = {}): Promise<Query> {
  return (await frontEnd()).resolve(wholeFile("model.sql", sql), catalogOf(connection, options), options);
}
