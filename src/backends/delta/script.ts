/** The user's own statements. They run on DuckDB, where a change would be lost, so only queries are allowed. */
import { randomUUID } from "node:crypto";
import { failure } from "../../core/diagnostic.js";
import { scan, selectAll } from "../../core/ir/build.js";
import { quoteName, quoteTable } from "../../core/quote.js";
import type { TableName } from "../../core/relation.js";
import type { TextResult } from "../../core/result.js";
import type { Print } from "../embedded/reader.js";
import { runScript } from "../embedded/script.js";
import type { Session } from "../embedded/session.js";
import { infoOf, type Lookup } from "./lake.js";

interface Surroundings {
  readonly session: Session;
  readonly print: Print;
  readonly find: Lookup;
  readonly tables: readonly TableName[];
  /** Where a table without a schema is looked for. */
  readonly schema: string;
}

async function checkOnlyQueries(session: Session, sql: string): Promise<void> {
  // DuckDB serializes nothing but SELECT statements. It reports a syntax error itself when the script runs.
  const [row] = await session.texts("SELECT json_serialize_sql(CAST($1 AS VARCHAR)) ->> 'error_type'", [sql]);
  if (row?.[0] !== "not implemented") return;
  throw failure({
    code: "unsupported-statement",
    message: `A delta target runs only queries as hooks and scripts, not: ${sql.trim().split("\n", 1)[0]?.slice(0, 80)}`,
    help: "Write it as a model, or run the project on a duckdb or spark target.",
  });
}

/** The tables that the text mentions appear as views in a database of the script's own. */
export async function runQueries(
  { session, print, find, tables, schema }: Surroundings,
  sql: string,
): Promise<TextResult> {
  await checkOnlyQueries(session, sql);
  const catalog = `script_${randomUUID().replaceAll("-", "")}`;
  const [home] = await session.texts("SELECT current_database()");
  const createSchema = (name: string): Promise<void> =>
    session.run(`CREATE SCHEMA IF NOT EXISTS ${catalog}.${quoteName(name)}`);
  await session.run(`ATTACH ':memory:' AS ${catalog}`);
  try {
    for (const table of tables.filter(({ name }) => sql.toLowerCase().includes(name.toLowerCase()))) {
      const entry = await find(table);
      if (!entry) continue;
      await createSchema(table.schema);
      await session.run(
        `CREATE OR REPLACE VIEW ${quoteTable({ ...table, catalog })} AS ${await print(selectAll(scan(table, infoOf(entry).columns)), session)}`,
      );
    }
    await createSchema(schema);
    await session.run(`USE ${catalog}.${quoteName(schema)}`);
    return await runScript(session, sql);
  } finally {
    await session.run(`USE ${quoteName(home?.[0] ?? "")}.main; DETACH ${catalog}`);
  }
}
