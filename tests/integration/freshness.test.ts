import { expect, test } from "vitest";
import { freshness, openWorkspace, status } from "../../src/index.js";
import { ingot, ingotOk, tempProject, writeFiles } from "../support/cli.js";
import { expectAgesOfEachType, hoursAgo, limits } from "../support/freshness-suite.js";
import { duckDbWarehouse } from "../support/warehouse.js";

const targets = { "ingot.yml": "targets:\n  dev: {type: duckdb, database: dev.duckdb}" };

const feed = (name: string, times: readonly string[], settings = limits("seen")): Record<string, string> => ({
  [`models/${name}.yml`]: `path: data/${name}/*.csv\ncolumns: [{name: id, type: INTEGER}, {name: seen, type: TIMESTAMP}]\n${settings}`,
  [`data/${name}/a.csv`]: ["id,seen", ...times.map((time) => `1,${time}`), ""].join("\n"),
});

const statuses = (sources: readonly { name: string; status: string }[]): object =>
  Object.fromEntries(sources.map(({ name, status }) => [name, status]));

test("the age of a table is that of its latest time, in a column of any type", () =>
  expectAgesOfEachType(duckDbWarehouse()));

test("no odd time hides a dead feed, and a source that cannot be measured stops no other", async () => {
  const dir = tempProject({
    ...targets,
    ...feed("alive", [hoursAgo(100), "", hoursAgo(-0.02)]),
    ...feed("dead", [hoursAgo(100), "infinity", hoursAgo(-1), "20260-01-01"]),
    ...feed("ahead", [hoursAgo(-5)]),
    ...feed("empty", []),
    ...feed("nulls", [""]),
    ...feed("endless", ["infinity"]),
    ...feed("typo", [hoursAgo(1)], limits("sen")),
    ...feed("number", [hoursAgo(1)], limits("id")),
    ...feed("unlimited", [hoursAgo(100)], "timeseries: {partition_column: seen, granularity: day}\nfreshness: {}"),
    ...feed("unwatched", [hoursAgo(100)], ""),
    "models/gone.yml": `path: data/gone/*.csv\n${limits("seen")}`,
    "models/no_table.yml": limits("seen"),
  });
  const { code, json, stderr } = await ingot(dir, "freshness", "--json");
  expect(statuses(json.sources)).toEqual({
    ...{ alive: "passed", unlimited: "passed", ahead: "warned", dead: "failed", empty: "failed", nulls: "failed" },
    ...{ endless: "error", typo: "error", number: "error", gone: "error", no_table: "error" },
  });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/typo.yml:3.*Did you mean seen/s)]);
  const dead = json.sources.find(({ name }) => name === "dead");
  expect(dead).toMatchObject({ warn_after_seconds: 21_600, error_after_seconds: 259_200 });
  expect(Math.round(dead.age_seconds / 3600)).toBe(100);
  expect((await ingotOk(dir, "source", "freshness", "--select", "unlimited")).stdout).toMatch(
    /passed .* 4 days 4 hours/,
  );
});

test.each([
  ["freshness: {warn_after: 1 day}", "freshness has no column"],
  ["freshness: {column: seen, warn_after: 1 month, error_after: 1 week}", "never warn"],
])("%s is refused", async (settings, message) => {
  const { code, stderr } = await ingot(tempProject({ ...targets, ...feed("s", [], settings) }), "freshness");
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
});

test("status has the sources of the shown models, and fails only past error_after", async () => {
  const dir = tempProject({
    ...targets,
    ...feed("late", [hoursAgo(7)]),
    ...feed("dead", [hoursAgo(100)]),
    ...feed("typo", [hoursAgo(1)], limits("sen")),
    "models/a.sql": "FROM late UNION ALL FROM typo",
    "models/b.sql": "FROM a",
    "models/c.sql": "FROM dead",
  });
  await ingotOk(dir, "run");
  expect(statuses((await ingotOk(dir, "status", "b", "--json")).json.sources)).toEqual({
    late: "warned",
    typo: "error",
  });
  const { code, stdout } = await ingot(dir, "status");
  expect([code, stdout]).toEqual([1, expect.stringMatching(/dead +failed.*overdue in 2 sources/s)]);

  writeFiles(dir, { "data/dead/b.csv": `id,seen\n2,${hoursAgo(1)}\n` });
  const ws = await openWorkspace({ projectDir: dir, access: "read" });
  const found = [await freshness(ws, { select: ["+c"] }), (await status(ws, { select: ["c"] })).sources];
  await ws.close();
  expect(found.map(statuses)).toEqual([{ dead: "passed" }, { dead: "passed" }]);
});

test("a dbt project's limits are held by the same command", async () => {
  const dir = tempProject({
    ...targets,
    "dbt_project.yml": "name: shop",
    "models/sources.yml": `sources:
  - name: main
    config: {loaded_at_field: seen, freshness: {error_after: {count: 1, period: day}}}
    tables: [{name: feed}]`,
  });
  await duckDbWarehouse().execute(dir, `CREATE TABLE feed AS SELECT TIMESTAMP '${hoursAgo(30)}' AS seen`);
  for (const command of [["freshness"], ["source", "freshness"], ["status"]]) {
    const { code, json } = await ingot(dir, ...command, "--json");
    expect([code, json.sources]).toMatchObject([1, [{ status: "failed", error_after_seconds: 86_400 }]]);
  }
});
