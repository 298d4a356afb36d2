/**
 * Reach through time zones and integer clocks. Runs tests/fixtures/reach-clocks.sql, in the form of reach-cases.test.ts,
 * and random queries, around each kind of clock change. `-- clock:` gives the model's encoding, and `zone` its zone.
 */
import type { DuckDBConnection } from "@duckdb/node-api";
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { nowhere } from "../../src/core/diagnostic.js";
import { formatInterval } from "../../src/core/interval.js";
import { derived, selectAll } from "../../src/core/ir/build.js";
import { rowInWindows } from "../../src/core/ir/clock.js";
import { noAssumptions } from "../../src/core/model/project.js";
import { analyze } from "../../src/core/reach/analyze.js";
import { DAY, HOUR, partitionAt, partitionsIn } from "../../src/core/time.js";
import { printQuery } from "../../src/dialects/duckdb/print.js";
import { casesIn, countRows } from "../support/reach.js";
import { database, resolveSql } from "../support/sql.js";

const changes = [
  { zone: "Europe/Oslo", day: "2026-03-29", what: "a day of 23 hours" },
  { zone: "America/New_York", day: "2026-11-01", what: "a day of 25 hours" },
  { zone: "America/Sao_Paulo", day: "2018-11-04", what: "a day without a midnight" },
  { zone: "America/St_Johns", day: "2006-10-29", what: "a day that starts twice" },
  { zone: "Pacific/Apia", day: "2011-12-30", what: "a day that never was" },
];

const clocksIn = (zone) => ({
  zoned: { column: "seen", grain: "day", zone },
  hourly: { column: "seen", grain: "hour", zone },
  naive: { column: "ts", grain: "day", zone },
  utc: { column: "seen", grain: "day" },
  days: { column: "d", grain: "day" },
  events: { column: "d", grain: "day", eventTime: "seen", zone },
  secs: { column: "s", grain: "day", encoding: "epoch_seconds" },
  millis: { column: "ms", grain: "day", encoding: "epoch_milliseconds", zone },
  keys: { column: "day_key", grain: "day", encoding: "yyyymmdd" },
});

/** A row at the start and in the last millisecond of each half hour, for three days on either side. */
const tablesOf = (zone, day) =>
  Object.keys(clocksIn(zone)).map(
    (name) => `CREATE TABLE ${name} AS
      SELECT i::INT AS id, (hash(i, '${name}') % 9)::INT AS k, seen, seen::TIMESTAMP AS ts, epoch_ms(seen) AS ms, ms // 1000 AS s,
        (seen AT TIME ZONE '${zone}')::DATE AS d, strftime(d, '%Y%m%d')::INT AS day_key
      FROM (SELECT i, (TIMESTAMP '${day}' + to_minutes((i // 2 - 144) * 30) - to_milliseconds(i % 2))::TIMESTAMPTZ AS seen FROM range(672) t(i));`,
  );

/** The time that decides the partition of `p`, written without ingot. */
function timeOfP({ zone, encoding }) {
  const time =
    { epoch_seconds: "to_timestamp(p)", epoch_milliseconds: "epoch_ms(p)", yyyymmdd: "strptime(p::TEXT, '%Y%m%d')" }[
      encoding
    ] ?? "p";
  return zone ? `(${time}::TIMESTAMPTZ AT TIME ZONE '${zone}')` : `${time}::TIMESTAMP`;
}

describe.each(changes)("$what", ({ zone, day }) => {
  let connection: DuckDBConnection;
  beforeAll(async () => {
    connection = await database(`SET threads = 1; ${tablesOf(zone, day).join("\n")}`);
  });

  const analysisOf = async (sql, clock, assumptions = {}) =>
    analyze({
      ...{ name: "model", span: nowhere, clock, assumptions: { ...noAssumptions, ...assumptions } },
      query: await resolveSql(connection, sql, { clocks: clocksIn(zone) }),
      exportsOf: () => undefined,
      keyRecurrenceOf: () => undefined,
    });

  /** How many rows the partitions around the change have, and how many of them are wrong when each is built alone. */
  async function compared(sql, clock, { narrow }) {
    const middle = Date.parse(day);
    const [before, after] = clock.grain === "hour" ? [HOUR, 4 * HOUR] : [DAY, 2 * DAY];
    const windows = partitionsIn({ start: middle - before, end: middle + after }, clock.grain).map((start) =>
      partitionAt(start, clock.grain),
    );
    const built = windows.map((window) => {
      const rows = derived(narrow([window]), "built");
      return `SELECT ${window.start}, * FROM (${printQuery(selectAll(rows, rowInWindows(rows, clock, [window])))})`;
    });
    const whole = `SELECT epoch_ms(date_trunc('${clock.grain}', ${timeOfP(clock)})) AS start, * FROM (${sql})`;
    await connection.run(`
      CREATE OR REPLACE TEMP TABLE expected AS FROM (${whole}) WHERE start IN (${windows.map(({ start }) => start)});
      CREATE OR REPLACE TEMP TABLE built AS ${built.join(" UNION ALL ")}`);
    return {
      rows: await countRows(connection, "FROM expected"),
      wrong: await countRows(
        connection,
        "(FROM built EXCEPT ALL FROM expected) UNION ALL (FROM expected EXCEPT ALL FROM built)",
      ),
    };
  }

  test.each(casesIn("../reach-clocks.sql"))("$case", async (expected) => {
    const sql = expected.sql.replaceAll("@ZONE@", zone).replaceAll("@LOWER@", zone.toLowerCase());
    const words = expected.clock?.split(" ") ?? [];
    const clock = {
      ...{ column: "p", grain: expected.grain ?? "day" },
      ...{ zone: words.includes("zone") ? zone : undefined, encoding: words.find((word) => word !== "zone") },
    };
    const given = Object.entries(JSON.parse(expected.given ?? "{}").determines ?? {});
    const analysis = await analysisOf(sql, clock, {
      determines: given.map(([key, column]) => ({ key, column, span: nowhere })),
    });

    expect(analysis.refusals[0]?.code).toBe(expected.refused);
    if (expected.refused) return;
    const reads = analysis.references.map(
      ({ scan, reach }) => `${scan.input} (${formatInterval(reach.before)}, ${formatInterval(reach.after)})`,
    );
    expect(reads.join("; ")).toBe(expected.reads);
    expect(analysis.assumptions.map(({ kind }) => kind).join(", ") || undefined).toBe(expected.assumes);
    const { rows, wrong } = await compared(sql, clock, analysis);
    expect(wrong).toBe(0);
    expect(rows).toBeGreaterThan(0);
  });

  // Each input gives its clock as an instant, which is then moved, matched with another's and turned into a clock again.
  const inputs = {
    zoned: "seen",
    naive: "ts::TIMESTAMPTZ",
    utc: "seen",
    secs: "to_timestamp(s)",
    millis: "to_timestamp(ms / 1000)",
    keys: "strptime(day_key::VARCHAR, '%Y%m%d')::TIMESTAMPTZ",
    days: `d::TIMESTAMP AT TIME ZONE '${zone}'`,
  };
  const moves = [
    (t) => t,
    (t) => `${t} + INTERVAL 90 MINUTE`,
    (t) => `date_trunc('hour', ${t})`,
    (t) => `(${t} AT TIME ZONE '${zone}')::TIMESTAMPTZ`,
    (t) => `(${t} AT TIME ZONE '${zone}' AT TIME ZONE '${zone}')`,
    (t) => `(date_trunc('day', ${t} AT TIME ZONE '${zone}') AT TIME ZONE '${zone}')`,
  ];
  const matches = [
    "b.t = a.t",
    "b.k = a.k AND b.t BETWEEN a.t - INTERVAL 2 HOUR AND a.t",
    `b.id % 50 = a.k AND (b.t AT TIME ZONE '${zone}')::DATE = (a.t AT TIME ZONE '${zone}')::DATE`,
    "b.id % 50 = a.k AND b.t::DATE = a.t::DATE",
  ];
  const outputs = [
    ["t", { zone }],
    ["t", {}],
    [`(t AT TIME ZONE '${zone}')::DATE`, {}],
    [`strftime(t AT TIME ZONE '${zone}', '%Y%m%d')::INT`, { encoding: "yyyymmdd" }],
    ["epoch_ms(t)", { encoding: "epoch_milliseconds", zone }],
    ["epoch(t)::BIGINT", { encoding: "epoch_seconds" }],
  ];
  const side = fc
    .tuple(fc.constantFrom(...Object.entries(inputs)), fc.constantFrom(...moves))
    .map(([[name, time], move]) => `(SELECT id, k, ${move(`(${time})`)} AS t FROM ${name})`);
  const model = fc.tuple(
    side,
    side,
    fc.constantFrom(...matches),
    fc.constantFrom("", "LEFT", "FULL"),
    fc.constantFrom(...outputs),
  );

  test("random queries give each partition its rows", async () => {
    const runs = Number(process.env.INGOT_REACH_SEEDS ?? 12);
    let rows = 0;
    for (const [a, b, on, join, [p, coding]] of fc.sample(model, { numRuns: runs, seed: Date.parse(day) / DAY })) {
      const sql = `SELECT ${p} AS p, count(*) AS n, sum(other) AS total
        FROM (SELECT coalesce(a.t, b.t) AS t, b.id AS other FROM ${a} a ${join} JOIN ${b} b ON ${on}) GROUP BY 1`;
      const clock = { column: "p", grain: "day", ...coding };
      const analysis = await analysisOf(sql, clock);
      expect(analysis.refusals, sql).toEqual([]);
      const found = await compared(sql, clock, analysis);
      expect(found.wrong, sql).toBe(0);
      rows += found.rows;
    }
    expect(rows).toBeGreaterThan(runs);
  });
});
