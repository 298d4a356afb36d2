import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { copyExample, ingot, ingotOk, type Ran, tempProject } from "../support/cli.js";

const daily = (extra = "") =>
  `---\nrefresh: incremental\ngrain: partition\ntimeseries: {partition_column: day, granularity: day}\n${extra}---\n`;

const project = (tests) =>
  tempProject({
    "ingot.yml": "name: t\ntargets: {dev: {type: duckdb, database: dev.duckdb}}",
    "models/orders.yml": `path: nowhere/*.csv
timeseries: {partition_column: day, granularity: day}
columns: [{name: day, type: DATE}, {name: id, type: BIGINT}, {name: total, type: "DECIMAL(9,2)"}, {name: tags, type: "TEXT[]"}]`,
    "models/untyped.yml": "path: nowhere/*.json\ndescription: Its columns are in its files.",
    "models/paid.sql": "---\nmaterialization: ephemeral\n---\nSELECT day, id, total FROM orders WHERE total > 0",
    "models/days.sql": `${daily()}WITH sums AS (SELECT day, sum(total) AS total FROM paid GROUP BY day) SELECT day, total, total / 3 AS third FROM sums`,
    "models/best.sql": "SELECT max(total) AS total FROM days",
    "models/later.sql": "SELECT seen + INTERVAL 1 DAY AS due FROM untyped JOIN raw.other USING (id)",
    "models/balance.sql": `${daily()}SELECT d.day, CAST(d.total + coalesce(b.total, 0) AS INTEGER) AS total
      FROM days AS d LEFT JOIN balance AS b ON b.day = d.day - 1`,
    "models/firsts.sql": `${daily("assume: {determines: {id: day}}\n")}SELECT day, id FROM orders
      QUALIFY row_number() OVER (PARTITION BY id ORDER BY day) = 1`,
    "tests/all.sql": tests,
  });

const orders = `PASSING orders AS (
  {day: '2026-04-01', id: 1, total: 4}, {day: '2026-04-01', id: 2, total: '6.50'}, {day: '2026-04-02', id: 1, total: 1})`;
const inOrder = "---\ntest: {check_order: true}\n---\n";

/** The outcome, the test, and any settings. */
const cases = {
  some_columns_in_any_order: ["passed", `(FROM days) ${orders} EXPECT ({total: 1}, {total: 10.5})`],
  close_floats: ["passed", `(FROM days) ${orders} EXPECT ({third: 0.3333333}, {third: 3.5})`],
  one_cte: ["passed", `(FROM days#sums) ${orders} EXPECT ({day: '2026-04-01'}, {day: '2026-04-02'})`],
  mocked_ephemeral: ["passed", "(FROM days) PASSING paid AS ({day: '2026-04-01', total: -2}) EXPECT ({total: -2})"],
  unmocked_is_empty: ["passed", "(FROM days) EXPECT ()"],
  through_to_a_distant_mock: ["passed", `(FROM best) ${orders} EXPECT ({total: '10.50'})`],
  reads_itself: ["passed", `(FROM balance) ${orders} EXPECT ({total: 11}, {total: 12})`],
  reads_a_mock_of_itself: [
    "passed",
    "(FROM balance) PASSING days AS ({day: '2026-04-02', total: 1}) PASSING balance AS ({day: '2026-04-01', total: 5}) EXPECT ({total: 6})",
  ],
  types_from_the_mock: [
    "passed",
    "(FROM later) PASSING untyped AS ({id: 1, seen: '2026-04-01T10:00:00'}) PASSING raw.other AS ({id: 1}) EXPECT ({due: '2026-04-02 10:00:00'})",
  ],
  expressions: [
    "passed",
    "(SELECT tags[2:] AS rest FROM orders) PASSING orders AS ({tags: ['a', 'b']}) EXPECT ({rest: ['b']})",
  ],
  queries: [
    "passed",
    "(FROM days) PASSING orders AS (SELECT '2026-04-01' AS day, range AS total FROM range(5)) EXPECT (SELECT 10 AS total)",
  ],
  right_order: ["passed", `(FROM days ORDER BY total) ${orders} EXPECT ({total: 1}, {total: 10.5})`, inOrder],
  wrong_order: ["test-failed", `(FROM days ORDER BY total) ${orders} EXPECT ({total: 10.5}, {total: 1})`, inOrder],
  duplicates_count: ["test-failed", `(FROM orders) ${orders} EXPECT ({id: 1}, {id: 2})`],
  no_rounding_of_numbers: ["test-failed", "(SELECT 2 AS n) EXPECT ({n: 1.5})"],
  no_rounding_of_times: ["test-failed", "(SELECT DATE '2026-04-01' AS day) EXPECT ({day: '2026-04-01 10:00:00'})"],
  large_integers: ["test-failed", "(SELECT 9007199254740993 AS n) EXPECT ({n: 9007199254740992})"],
  an_omitted_column_matters: ["test-failed", "(FROM days) PASSING orders AS ({day: '2026-04-01'}) EXPECT ()"],
  never_read: ["unknown-test-input", "(FROM days) PASSING order AS ({id: 1}) EXPECT ()"],
  fraction_for_an_integer: ["bad-value", "(FROM days) PASSING orders AS ({id: 1.5}) EXPECT ()"],
  unknown_cte: ["unknown-cte", "(FROM days#sum) EXPECT ()"],
  unknown_mock_column: ["unknown-column", "(FROM days) PASSING orders AS ({totl: 1}) EXPECT ()"],
  unknown_expected_column: ["unknown-column", "(FROM days) EXPECT ({totl: 1})"],
};

describe("a test", () => {
  let report: Ran["json"];
  beforeAll(async () => {
    const tests = Object.entries(cases).map(
      ([name, [, sql, settings = ""]]) => `${settings}ingot.test ${name} AS ${sql}`,
    );
    report = (await ingot(project(tests.join("\n")), "test", "--incremental", "--json")).json;
  });

  test.each(Object.entries(cases))("%s", (name, [outcome]) => {
    const { status, line } = report.tests.find((each) => each.name === `tests.${name}`);
    const found = report.diagnostics.find((each) => each.model === `tests.${name}` || each.line === line);
    expect(found?.code ?? status, found?.message).toBe(outcome);
  });
});

test("only --incremental finds rows that break an assumption, and it shows them", async () => {
  const dir = project(
    `ingot.test dedup AS (FROM firsts) ${orders} EXPECT ({id: 1, day: '2026-04-01'}, {id: 2, day: '2026-04-01'})`,
  );
  await ingotOk(dir, "test");
  const { code, stderr } = await ingot(dir, "test", "--incremental");
  expect(code).toBe(1);
  expect(stderr).toMatch(/broken-assumption.*id = 1, first_seen = 2026-04-01.*last_seen = 2026-04-02/s);
  expect(readdirSync(dir).sort()).toEqual([".ingot", "ingot.yml", "models", "tests"]);
});

test("the JUnit report tells failures from errors, and keeps values as text", async () => {
  const dir = project(`ingot.test good AS (SELECT 1 AS n) EXPECT ({n: 1})
ingot.test bad AS (SELECT '</failure>&' || chr(1) AS s) EXPECT ({s: 'x'})
ingot.test broken AS (FROM nothing) EXPECT ()`);
  expect((await ingot(dir, "test", "--junit", "out/report.xml")).code).toBe(1);
  const xml = readFileSync(join(dir, "out/report.xml"), "utf8");
  expect(xml).toContain('<testsuite name="t" tests="3" failures="1" errors="1"');
  expect(xml).toContain("&#60;/failure&#62;&#38;\\u0001");
  expect(xml.match(/<\/(failure|error)>/g)).toEqual(["</failure>", "</error>"]);
});

test("the tests of the web-analytics example pass, also one partition at a time", async () => {
  const { tests } = (await ingotOk(copyExample("web_analytics"), "test", "--incremental", "--json")).json;
  expect(tests.map(({ status }) => status)).toEqual(Array(8).fill("passed"));
});
