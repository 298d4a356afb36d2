import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, exceptAllBothWays, ingot, ingotOk, tempProject } from "../../support/cli.js";
import { newDatabase } from "../../support/postgres.js";
import { tableModel } from "../../support/remote.js";

/** Defaults under which values would print in other ways. */
const oddDefaults = [
  "TimeZone = 'Asia/Kathmandu'",
  "DateStyle = 'SQL, DMY'",
  "IntervalStyle = sql_standard",
  "extra_float_digits = -5",
  "bytea_output = escape",
];

async function projectOver(setUp: string, source = "") {
  const { url, sql, name } = await newDatabase(setUp);
  for (const setting of oddDefaults) await sql(`ALTER USER ${name} SET ${setting}`);
  return tempProject({
    "ingot.yml": `targets: {dev: {type: duckdb, database: dev.duckdb}}\nconnections: {pg: {type: postgres, url: "${url}"}}`,
    "models/s.yml": `connection: pg\nname: t\n${source}`,
    "models/m.sql": tableModel("FROM s"),
  });
}

const text = (value: string) => `'${value.replaceAll("'", "''")}'`;
const hostile = ["", " ", "\\N", "NULL", "\\.", "a\\\\b\\", "\\n\n\r\n\t\b\f\v", `"it's", {a}`, "é😀", "44-03-15 BC"];

/** PostgreSQL's type, DuckDB's, and values. Each is the same text in both, or a pair. */
const cases = [
  ["boolean", "BOOLEAN", "true", "false"],
  ["smallint", "SMALLINT", "-32768"],
  ["integer", "INTEGER", "2147483647"],
  ["bigint", "BIGINT", "-9223372036854775808", "9007199254740993"],
  ["real", "FLOAT", "0.1", "3.4028235e38", "NaN", "-Infinity"],
  ["float8", "DOUBLE", "0.30000000000000004", "5e-324", "1.7976931348623157e308", "NaN", "Infinity", "-0.0"],
  ["numeric(38,10)", "DECIMAL(38,10)", "-9999999999999999999999999999.9999999999", "0.0000000001"],
  ["numeric(5,-2)", "DECIMAL(7,0)", "9999900"],
  ["numeric(2,4)", "DECIMAL(4,4)", "0.0099"],
  ["numeric(60,20)", "DECIMAL(38,9)", "1.5"],
  ["numeric", "DECIMAL(38,9)", "12345678901234567890123456789.123456789", "1.50000000000000000000", "100"],
  ["price", "DECIMAL(9,2)", "12.50"],
  ["text", "VARCHAR", ...hostile],
  ["char(4)", "VARCHAR", "ab"],
  ["mood", "VARCHAR", "sad"],
  ["bytea", "BLOB", "", ["\\x00ff5c0a", "\\x00\\xFF\\x5C\\x0A"]],
  ["uuid", "UUID", "ffffffff-0000-4000-8000-00000000000a"],
  ["json", "JSON", '{"b": 1,\n "a": 12345678901234567890.1234567890123, "b": "\\n\\"\\\\"}', "null"],
  ["jsonb", "JSON", '{"a": [1, null]}'],
  [
    "date",
    "DATE",
    "2026-02-03",
    "infinity",
    "-infinity",
    "5874897-12-31",
    "0001-01-01",
    ["0044-03-15 BC", "0044-03-15 (BC)"],
  ],
  [
    "timestamp",
    "TIMESTAMP",
    "2026-02-03 04:05:06.000001",
    "infinity",
    "-infinity",
    "20260-01-01",
    ["0001-12-31 23:59:59.5 BC", "0001-12-31 (BC) 23:59:59.5"],
  ],
  [
    "timestamptz",
    "TIMESTAMP WITH TIME ZONE",
    "2026-03-29 02:30:00.123456+05:45",
    "1500-01-01 00:00:00+00",
    "infinity",
    "-infinity",
    ["0044-03-15 12:00+00 BC", "0044-03-15 (BC) 12:00:00+00"],
  ],
  ["time", "TIME", "23:59:59.999999", "24:00:00"],
  ["timetz", "TIME WITH TIME ZONE", "12:00:00+05:30"],
  [
    "interval",
    "INTERVAL",
    "0 seconds",
    "1 month",
    "30 days",
    "-1 year 2 days -3 hours",
    "1 microsecond",
    "-1 month 100000 hours 59.999999 seconds",
  ],
];

test("every type keeps its values, alone and in an array", async () => {
  const side = (value, at: number) => text([value].flat().at(at));
  const rows = Math.max(...cases.map((each) => each.length - 2)) + 1;
  /** The last row of each column is NULL. */
  const values = (at: number) =>
    Array.from({ length: rows }, (_, row) =>
      cases.flatMap((each, n) => {
        const [type, all] = [each[-at], each.slice(2)];
        const cast = (value) => `CAST(${value === undefined ? "NULL" : side(value, at)} AS ${type})`;
        const list = [`ARRAY[${[...all, undefined].map(cast)}]`, "ARRAY[]"][row] ?? "NULL";
        return [`${cast(all[row])} AS "C${n}"`, `CAST(${list} AS ${type}[]) AS a${n}`];
      }),
    )
      .map((items) => `SELECT ${items}`)
      .join(" UNION ALL ");
  const dir = await projectOver(
    `CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN price AS numeric(9,2); CREATE TABLE t AS ${values(0)}`,
  );
  await ingotOk(dir, "run");
  const spelled = (from: string) => `SELECT typeof(COLUMNS(*)), CAST(COLUMNS(*) AS VARCHAR) FROM (${from})`;
  expect(await exceptAllBothWays(join(dir, "dev.duckdb"), spelled("FROM m"), spelled(values(-1)))).toEqual([]);
});

test("an array of two dimensions, a long value and odd names are kept", async () => {
  const dir = await projectOver(
    `CREATE TABLE "T" ("a ""b" int[][], "select" text); INSERT INTO "T" VALUES ('{{1,2},{3,NULL}}', repeat(E'x\\n', 3000000))`,
  );
  await ingotOk(dir, "run");
  expect(
    await duck(
      join(dir, "dev.duckdb"),
      `SELECT "a ""b" AS a, "select" = repeat('x' || chr(10), 3000000) AS same FROM m`,
    ),
  ).toEqual([
    {
      a: [
        [1, 2],
        [3, null],
      ],
      same: true,
    },
  ]);
});

test.each([
  ["numeric", "0.0000000001"],
  ["numeric", "1e30"],
  ["numeric", "Infinity"],
  ["numeric(9,2)", "NaN"],
  ["numeric[]", "{1,0.12345678901}"],
  ["timestamp", "294276-12-31"],
  ["interval", "infinity"],
  ["int[]", "{{1,2},{3,4}}"],
  ["int[]", "[0:1]={1,2}"],
  ["point", "(1,2)"],
  ["money", "1.5"],
  ["int4range", "[1,3)"],
  ["tsvector[]", "{a}"],
])("the %s %s is refused by its column's name, and can be read as text", async (type, value) => {
  const setUp = `CREATE TABLE t (id int, odd ${type}); INSERT INTO t VALUES (1, '${value}')`;
  const { code, json } = await ingot(await projectOver(setUp), "run", "--json");
  const refusal = { code: expect.stringMatching(/^unsupported-/), message: expect.stringContaining("Column odd") };
  expect([code, json.diagnostics[0]]).toMatchObject([1, refusal]);

  const dir = await projectOver(setUp, "columns: [{name: id}, {name: odd, type: VARCHAR}]");
  await ingotOk(dir, "run");
  const [{ odd }] = await duck(join(dir, "dev.duckdb"), "FROM m");
  const { sql } = await newDatabase();
  expect(await sql(`SELECT ${text(odd)}::${type}::text = '${value}'::${type}::text AS same`)).toEqual([{ same: true }]);
});

test.each([
  ["numeric(9,3)", "INTEGER", "2.000", "1.255"],
  ["numeric(9,3)", "DECIMAL(9,2)", "1.250", "1.255"],
  ["text", "INTEGER", "25", "25E-1"],
  ["bigint", "DOUBLE", "9007199254740992", "9007199254740993"],
  ["float8", "FLOAT", "0.1", "16777217"],
  ["timestamp", "DATE", "2024-01-01 00:00:00", "2024-01-01 23:59:59"],
  ["timestamptz", "DATE", "infinity", "2024-01-01 23:59:59+00"],
  ["timestamp", "TIMESTAMP_S", "2024-01-01 10:00:01", "2024-01-01 10:00:00.5"],
  ["timetz", "TIME", "10:00:00+00", "10:00:00+05"],
])("a %s that is declared %s is read if it is %s, and refused if it is %s", async (from, to, fits, misfit) => {
  const over = (value: string) =>
    projectOver(`CREATE TABLE t AS SELECT '${value}'::${from} AS n`, `columns: [{name: n, type: "${to}"}]`);
  const dir = await over(fits);
  await ingotOk(dir, "run");
  expect(await duck(join(dir, "dev.duckdb"), `SELECT n = CAST('${fits}' AS ${to}) AS same FROM m`)).toEqual([
    { same: true },
  ]);
  const { stderr } = await ingot(await over(misfit), "run");
  expect(stderr).toContain(`Column n is`);
  expect(stderr).toContain(`cannot hold ${misfit}`);
});
