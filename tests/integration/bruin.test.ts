/** Bruin's strategies through the command line, judged by plain DuckDB. */
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { copyExample, duck, exceptAllBothWays, ingot, ingotOk, tempProject, writeFiles } from "../support/cli.js";

const days = (start, end) => ["--start-date", `2026-03-0${start}`, "--end-date", `2026-03-0${end}`];
const inInterval = "day BETWEEN '{{ start_date }}' AND '{{ end_date }}'";
const columns = `columns:
  - {name: id, type: integer, primary_key: true}
  - {name: day, type: date, update_on_merge: true}
  - {name: fare, type: integer, update_on_merge: true}`;

async function pipeline(materialization, sql) {
  const dir = tempProject({
    ".bruin.yml": "environments: {default: {connections: {duckdb: [{name: local, path: w.duckdb}]}}}",
    "pipeline.yml": "name: rides\ndefault_connections: {duckdb: local}",
    "assets/mart/rides.sql": `/* @bruin\ntype: duckdb.sql\nmaterialization: {type: table, ${materialization}}\n${columns}\n@bruin */\n${sql}`,
  });
  const database = join(dir, "w.duckdb");
  await duck(
    database,
    `CREATE TABLE trips (id INTEGER, day DATE, fare INTEGER);
     INSERT INTO trips VALUES (1, '2026-03-01', 10), (2, '2026-03-02', NULL), (3, '2026-03-03', 30)`,
  );
  return {
    dir,
    sql: (statement) => duck(database, statement),
    run: (...args) => ingotOk(dir, "run", ...args),
    differences: (actual, expected) => exceptAllBothWays(database, actual, expected),
  };
}

describe.each([
  ["strategy: create+replace", "FROM trips"],
  ["strategy: truncate+insert", "FROM trips"],
  ["strategy: delete+insert, incremental_key: day", `FROM trips WHERE ${inInterval}`],
  ["strategy: time_interval, incremental_key: day, time_granularity: date", `FROM trips WHERE ${inInterval}`],
  [
    "strategy: time_interval, incremental_key: day, time_granularity: timestamp",
    "FROM trips WHERE day BETWEEN TIMESTAMP '{{ start_timestamp }}' AND TIMESTAMP '{{ end_timestamp }}'",
  ],
  ["strategy: merge", `FROM trips WHERE ${inInterval}`],
])("%s", (materialization, query) => {
  test("a rerun changes nothing, and a late and a corrected record land", async () => {
    const { sql, run, differences } = await pipeline(materialization, query);
    await run(...days(1, 3));
    await run(...days(1, 3));
    expect(await differences("FROM mart.rides", "FROM trips")).toEqual([]);

    await sql("INSERT INTO trips VALUES (4, '2026-03-02', 40); UPDATE trips SET fare = 20 WHERE id = 2");
    await run(...days(2, 2));
    expect(await differences("FROM mart.rides", "FROM trips")).toEqual([]);
  });
});

describe.each(["scd2_by_column", "scd2_by_time, incremental_key: day"])("%s", (strategy) => {
  test("a rerun changes nothing, and a correction is a new version", async () => {
    const { sql, run, differences } = await pipeline(`strategy: ${strategy}`, "FROM trips");
    const all = "FROM mart.rides ORDER BY id, _valid_from";
    await run(...days(1, 3));
    const first = await sql(all);
    await run(...days(1, 3));
    expect(await sql(all)).toEqual(first);

    await sql(`INSERT INTO trips VALUES (4, '2026-03-02', 40); DELETE FROM trips WHERE id = 3;
               UPDATE trips SET fare = 20, day = '2026-03-04' WHERE id = 2`);
    await run(...days(4, 4));
    expect(await differences("SELECT id, day, fare FROM mart.rides WHERE _is_current", "FROM trips")).toEqual([]);
    expect(await sql("SELECT id, fare FROM mart.rides WHERE NOT _is_current ORDER BY id")).toEqual([
      { id: 2, fare: null },
      { id: 3, fare: 30 },
    ]);
    const second = await sql(all);
    await run(...days(4, 4));
    expect(await sql(all)).toEqual(second);
  });
});

test("--start and --end give the interval, without its end", async () => {
  const { dir, run, differences } = await pipeline("strategy: append", `FROM trips WHERE ${inInterval}`);
  await run("--start", "2026-03-01", "--end", "2026-03-03");
  expect(await differences("FROM mart.rides", "FROM trips WHERE id < 3")).toEqual([]);
  expect((await ingot(dir, "run", "--start", "2026-03-01", "--end", "2026-03-03", ...days(1, 2))).code).toBe(2);
});

test("ddl creates the table once, and a full refresh keeps its rows", async () => {
  const { sql, run, differences } = await pipeline("strategy: ddl", "");
  await run();
  await sql("INSERT INTO mart.rides FROM trips");
  await run("--full-refresh");
  expect(await differences("FROM mart.rides", "FROM trips")).toEqual([]);
});

test("a rerun of append doubles its rows, and a full refresh keeps only its interval", async () => {
  const { dir, run, differences } = await pipeline("strategy: append", `FROM trips WHERE ${inInterval}`);
  await run(...days(1, 3));
  await run(...days(2, 2));
  expect(await differences("FROM mart.rides", "FROM trips UNION ALL FROM trips WHERE id = 2")).toEqual([]);
  expect((await ingot(dir, "verify")).stdout).toMatch(/1 row of 4 rows only in the table:.*2 +2026-03-02/s);
  await run("--full-refresh", ...days(2, 3));
  expect(await differences("FROM mart.rides", "FROM trips WHERE id > 1")).toEqual([]);
  expect((await ingot(dir, "verify")).stdout).toMatch(/1 row of 3 rows only in the rebuild:.*1 +2026-03-01/s);

  writeFiles(dir, { "pipeline.yml": "name: rides\nstart_date: 2026-03-01" });
  await run("--full-refresh");
  await ingotOk(dir, "verify");
});

test("a pipeline as repositories hold it: no .bruin.yml, a seed's own names, and a script with a transaction", async () => {
  const dir = tempProject({
    "pipeline.yml": "name: zones",
    "assets/raw/zones.csv": "LocationID,Service Zone\n1,north\n2,south\n",
    "assets/raw/zones.asset.yml": `type: duckdb.seed\nmaterialization: {type: table, strategy: replace}\nparameters: {path: zones.csv}
columns: [{name: LocationID, type: integer, checks: [{name: no_such_check}]}]`,
    "assets/mart/names.asset.yml": `type: duckdb.sql\nmaterialization: {type: table, strategy: ddl}
columns: [{name: id, type: integer, primary_key: true}, {name: zone, type: text}]`,
    "assets/mart/fill.sql": `/* @bruin\ndepends: [raw.zones, mart.names]\n@bruin */
      BEGIN TRANSACTION; INSERT OR REPLACE INTO mart.names SELECT location_id, service_zone FROM raw.zones; COMMIT;`,
  });
  await ingotOk(dir, "build");
  expect((await ingotOk(dir, "build")).stderr).toContain("There is no check named no_such_check");
  expect(await duck(join(dir, "duckdb.db"), "FROM mart.names ORDER BY id")).toEqual([
    { id: 1, zone: "north" },
    { id: 2, zone: "south" },
  ]);
});

test("the example, built in overlapping pieces, equals its plain queries", async () => {
  const dir = copyExample("bruin");
  await ingotOk(dir, "build", ...days(4, 7));
  await ingotOk(dir, "build", ...days(2, 5), "--apply-interval-modifiers");
  const differences = (actual, expected) => exceptAllBothWays(join(dir, "bikes.duckdb"), actual, expected);
  const rides = "FROM raw.rentals WHERE minutes >= 2 GROUP BY ALL";
  expect(
    await differences("FROM mart.daily_rides", `SELECT started_at::DATE, station_id, count(*), sum(minutes) ${rides}`),
  ).toEqual([]);
  expect(await differences("FROM mart.riders", `SELECT rider_id, min(started_at), max(started_at) ${rides}`)).toEqual(
    [],
  );
});
