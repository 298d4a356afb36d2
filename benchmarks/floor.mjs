// The floor: the pipeline windowed by hand, with no state and no checks. Usage: floor.mjs DATABASE SCENARIO DAY
import { createRequire } from "node:module";
import { models, plainTable, plusDays, rewrites, windowed } from "./pipeline.mjs";

const { DuckDBInstance } = createRequire(import.meta.url)("@duckdb/node-api");
const [database, scenario, day] = process.argv.slice(2);
const instance = await DuckDBInstance.create(database);
const connection = await instance.connect();

if (scenario === "nothing") {
  await connection.run("SELECT (SELECT max(event_date) FROM raw.events) > (SELECT max(event_date) FROM events_parsed)");
} else if (scenario === "first") {
  for (const { name, sql } of models) await connection.run(`CREATE TABLE ${name} AS ${sql(plainTable)}`);
} else {
  for (const model of models) {
    const [start, end] = rewrites[scenario][model.name].map((days) => `DATE '${plusDays(day, days)}'`);
    await connection.run(`BEGIN;
      DELETE FROM ${model.name} WHERE ${model.clock} >= ${start} AND ${model.clock} < ${end};
      INSERT INTO ${model.name} ${windowed(model, plainTable, start, end)};
      COMMIT`);
  }
}
connection.closeSync();
instance.closeSync();
