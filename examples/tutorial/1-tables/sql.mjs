// Stands in for a loader: runs SQL, or a .sql file, on dev.duckdb in plain DuckDB. ingot is told nothing.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { DuckDBInstance } from "@duckdb/node-api";

const [sql] = process.argv.slice(2);
if (!sql) {
  console.error('Usage: node sql.mjs "STATEMENTS" | FILE.sql');
  process.exit(2);
}

const instance = await DuckDBInstance.create(fileURLToPath(new URL("dev.duckdb", import.meta.url)));
const connection = await instance.connect();
try {
  await connection.run(sql.endsWith(".sql") ? readFileSync(sql, "utf8") : sql);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
connection.closeSync();
instance.closeSync();
