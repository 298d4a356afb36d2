// Plain DuckDB, running a file of statements. Usage: rebuild.mjs DATABASE SCRIPT SETTINGS_AS_JSON
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const { DuckDBInstance } = createRequire(import.meta.url)("@duckdb/node-api");
const [database, script, settings] = process.argv.slice(2);
const instance = await DuckDBInstance.create(database, JSON.parse(settings));
const connection = await instance.connect();
await connection.run(readFileSync(script, "utf8"));
connection.closeSync();
instance.closeSync();
