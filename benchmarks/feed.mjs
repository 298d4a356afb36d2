// The example's feed at any size, loaded as a table with two days held back.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { execute, folderWith, ingot, repoRoot, workRoot } from "./measure.mjs";
import { models, plainTable, plusDays } from "./pipeline.mjs";

const firstDay = "2026-03-19";

export async function sql(database, statements, settings = {}) {
  const instance = await DuckDBInstance.create(database, { autoinstall_known_extensions: "false", ...settings });
  const connection = await instance.connect();
  try {
    return (await connection.runAndReadAll(statements)).getRowObjectsJson();
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

function generate(events, days) {
  const name = `feed-${events}-${days}`;
  if (!existsSync(join(workRoot, name, "data", "events"))) {
    const config = readFileSync(join(repoRoot, "examples/web_analytics/datagen.yaml"), "utf8")
      .replace("num_rows: 1000000", `num_rows: ${events}`)
      .replace("days: 60", `days: ${days}`);
    execute([...ingot, "datagen", "--config", "datagen.yaml"], folderWith(name, { "datagen.yaml": config }));
  }
  return join(workRoot, name);
}

export function feedOf(events, days) {
  const files = join(generate(events, days), "data/events/*/*.parquet");
  const [newDay, lateDay] = [plusDays(firstDay, days - 1), plusDays(firstDay, Math.floor(days / 2))];
  const rows = `SELECT * REPLACE (event_time::TIMESTAMP AS event_time, arrival_time::TIMESTAMP AS arrival_time) FROM '${files}'`;
  return {
    firstDay,
    newDay,
    lateDay,
    /** `version` is the oldest DuckDB that must be able to open the file. */
    load: (database, version) =>
      sql(
        database,
        `CREATE SCHEMA raw; CREATE TABLE raw.events AS ${rows} WHERE event_date NOT IN ('${newDay}', '${lateDay}')`,
        version && { storage_compatibility_version: version },
      ),
    land: (database, day) => sql(database, `INSERT INTO raw.events ${rows} WHERE event_date = '${day}'`),
  };
}

/** Throws unless every table has the rows of the plain queries, run whole. */
export async function checkAgainstRebuild(database, tableOf = plainTable, list = models) {
  const rebuilt = (name) => (name === "events" ? "raw.events" : `rebuilt_${name}`);
  const builds = list.map((model) => `CREATE TEMP TABLE ${rebuilt(model.name)} AS ${model.sql(rebuilt)};`);
  const differences = list.map(({ name }) => {
    const [a, b] = [tableOf(name), rebuilt(name)];
    return `INSERT INTO differences SELECT '${name}', count(*) FROM ((FROM ${a} EXCEPT ALL FROM ${b}) UNION ALL (FROM ${b} EXCEPT ALL FROM ${a}))`;
  });
  const found = await sql(
    database,
    builds.join("") +
      ["CREATE TEMP TABLE differences (name VARCHAR, rows INT)", ...differences, "FROM differences"].join(";"),
    { access_mode: "READ_ONLY" },
  );
  if (found.length !== list.length) throw new Error(`Only ${found.length} tables of ${database} were compared.`);
  const wrong = found.filter(({ rows }) => rows > 0);
  if (wrong.length > 0) throw new Error(`${database} differs from a full rebuild: ${JSON.stringify(wrong)}`);
}
