/** A profile's TimeZone moves no row out of a microbatch table, and doubles none. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, ingotOk, tempProject } from "../support/cli.js";

const models = {
  zoned: "select id, zoned as moment from {{ source('raw', 'by_zoned') }}",
  plain: "select id, plain as moment from {{ source('raw', 'by_plain') }}",
  dated: "select id, dated as moment from {{ source('raw', 'by_dated') }}",
  text: "select id, text as moment from {{ source('raw', 'by_text') }}",
  zoned_to_date: "select id, zoned::date as moment from {{ source('raw', 'by_zoned') }}",
  zoned_to_plain: "select id, zoned::timestamp as moment from {{ source('raw', 'by_zoned') }}",
  zoned_to_utc: "select id, timezone('UTC', zoned) as moment from {{ source('raw', 'by_zoned') }}",
  plain_to_zoned: "select id, plain::timestamptz as moment from {{ source('raw', 'by_plain') }}",
  local_days:
    "select sum(id) as id, date_trunc('day', zoned) as moment from {{ source('raw', 'by_zoned') }} group by 2",
};

const config =
  "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='moment', batch_size='day', begin='2026-03-05') }}";
const tables = ["zoned", "plain", "dated", "text"].map(
  (column) => `{name: by_${column}, identifier: pings, config: {event_time: ${column}}}`,
);

// New York changes its clocks on 8 March.
test.each(["America/New_York", "Asia/Kolkata", "UTC"])("in %s", async (zone) => {
  const dir = tempProject({
    "dbt_project.yml": "{name: shop, profile: shop}",
    "profiles.yml": `shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb, settings: {TimeZone: ${zone}}}}}`,
    "models/sources.yml": `sources: [{name: raw, schema: main, tables: [${tables}]}]`,
    ...Object.fromEntries(Object.entries(models).map(([name, sql]) => [`models/${name}.sql`, `${config}\n${sql}`])),
  });
  const database = join(dir, "dev.duckdb");
  await duck(
    database,
    `CREATE TABLE pings AS SELECT epoch(t)::BIGINT AS id, timezone('UTC', t) AS zoned, t AS plain, t::DATE AS dated, t::VARCHAR AS text
      FROM range(TIMESTAMP '2026-03-06', TIMESTAMP '2026-03-10', INTERVAL 30 MINUTE) AS _(t)`,
  );
  for (const [start, end] of [
    ["2026-03-05", "2026-03-11"],
    ["2026-03-08", "2026-03-09"],
  ]) {
    await ingotOk(dir, "run", "--event-time-start", start, "--event-time-end", end);
    const differences = Object.entries(models).map(([name, sql]) => {
      const whole = sql.replace(/\{\{.*\}\}/, "pings");
      return `SELECT '${name}' FROM ((FROM ${name} EXCEPT ALL ${whole}) UNION ALL (${whole} EXCEPT ALL FROM ${name}))`;
    });
    expect(await duck(database, `SET TimeZone = '${zone}'; ${differences.join(" UNION ")}`)).toEqual([]);
  }
});
