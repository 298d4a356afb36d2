import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { beforeAll, describe, expect, test } from "vitest";
import {
  copyExample,
  duck,
  exceptAllBothWays,
  ingot,
  ingotOk,
  type Ran,
  tempProject,
  writeFiles,
} from "../support/cli.js";

describe("the examples", () => {
  let dir: string;
  let models: Ran["json"];
  beforeAll(async () => {
    dir = copyExample("web_analytics");
    ({ models } = (await ingotOk(dir, "explain", "--json")).json);
  });

  test("lateness, order and assumptions are derived with no data", () => {
    expect(models["silver.events_parsed"].incremental).toMatchObject({
      lateness: "P3D",
      rewrites_before: "P3D",
      assumptions: [{ kind: "determines", checked_by: "run" }],
    });
    expect(models["silver.sessions"].incremental).toMatchObject({
      rewrites_before: "P1D",
      assumptions: [{ checked_by: "run" }],
    });
    expect(models["silver.sessions_chained"].incremental).toMatchObject({
      ordered: true,
      source_bounds: { "silver.sessions_chained": { type: "bounded", before: "P1D", after: "P0D" } },
    });
    expect(models["gold.eventstream_with_identity"].incremental.source_bounds["silver.device_user_edges"]).toEqual({
      type: "whole",
    });
  });

  test("every clause is found in the file at the place that is given", () => {
    const clauses = Object.values<Ran["json"]>(models).flatMap(({ incremental }) => [
      ...(incremental?.lateness_clauses ?? []),
      ...Object.values<Ran["json"]>(incremental?.source_bounds ?? {}).flatMap((bound) => [
        ...(bound.before_clauses ?? []),
        ...(bound.after_clauses ?? []),
      ]),
    ]);
    expect(clauses.length).toBeGreaterThan(20);
    for (const { file, line, column, text } of clauses) {
      const lines = readFileSync(join(dir, file), "utf8").split("\n");
      const there = lines
        .slice(line - 1)
        .join(" ")
        .slice(column - 1)
        .replaceAll(/\s+/g, " ");
      expect(there.slice(0, text.length)).toBe(text);
    }
  });

  test("one model shows each number beside its clauses, and its windows in words", async () => {
    const { stdout } = await ingotOk(dir, "explain", "silver.sessions");
    expect(stdout).toMatch(
      /before 2 days\n\s+functions\/sessionize.sql:\d+:\d+: .*\n.*INTERVAL '30 minutes' PRECEDING/,
    );
    expect(stdout).toContain("INTERVAL '47 hours 30 minutes' PRECEDING");
    expect(stdout).toContain("A run over [start, end) rewrites [start - 1 day, end).");
    expect(stdout).toContain("It reads silver.events_parsed over [start - 3 days, end + 1 day).");
    expect(stdout).toContain("Each run checks this");
  });

  test("a key-grain model shows its decomposition", () => {
    expect(models["silver.device_user_edges"].decomposition).toMatchObject({
      keys: ["device_id", "user_id"],
      aggregates: [
        { text: "COUNT(*)", combine: [expect.stringMatching(/^sum\(/)] },
        { text: "MIN(event_ts)", partial: [expect.stringMatching(/^min\(event_ts\)/)] },
        { text: "MAX(event_ts)", combine: [expect.stringMatching(/^max\(/)] },
      ],
    });
  });

  test("a Spark target needs no server", async () => {
    const server = createServer().listen(0, "127.0.0.1");
    await new Promise((ready) => server.once("listening", ready));
    const { port } = server.address() as { port: number };
    await new Promise((closed) => server.close(closed));
    const away = copyExample("web_analytics");
    writeFiles(away, { "ingot.yml": readFileSync(join(away, "ingot.yml"), "utf8").replace("10000", String(port)) });
    const args = ["explain", "silver.sessions", "--target", "cluster"];
    const { json, stderr } = await ingotOk(away, ...args, "--json");
    expect([json.models["silver.sessions"], stderr]).toEqual([models["silver.sessions"], ""]);
    const shown = await ingotOk(away, ...args, "--show-sql", "--period", "2026-04-10..2026-04-11");
    expect(shown.stdout).toContain("REPLACE WHERE `session_start_date` >= DATE '2026-04-09'");
    expect(shown.stderr).toContain("warning[spark-unreachable]");
  });
});

const byDay = "refresh: incremental\ngrain: partition\ntimeseries: {partition_column: day, granularity: day}";
const queries = {
  rolling: `SELECT day, id, sum(n) OVER (ORDER BY day RANGE BETWEEN INTERVAL 2 DAY PRECEDING AND INTERVAL 1 DAY FOLLOWING) AS n FROM feed`,
  local: "SELECT day, id, CAST(CAST(day AS TIMESTAMP) AS TIMESTAMPTZ) AS at FROM feed",
  totals: "SELECT id, max(n) AS most, avg(n) AS mean, count(*) AS n FROM feed GROUP BY id",
  plain: "SELECT id, n FROM feed",
};

async function smallProject(): Promise<string> {
  const from = (sql: string) => sql.replace("FROM feed", "FROM sources.feed");
  const dir = tempProject({
    "ingot.yml": "name: small\ntargets: {dev: {type: duckdb, database: dev.duckdb, schema: main}}",
    "models/sources/feed.yml": "name: main.feed\ntimeseries: {partition_column: day, granularity: day}",
    "models/rolling.sql": `---\n${byDay}\n---\n${from(queries.rolling)}`,
    "models/local.sql": `---\n${byDay}\n---\n${from(queries.local)}`,
    "models/totals.sql": `---\nrefresh: incremental\ngrain: key\n---\n${from(queries.totals)}`,
    "models/plain.sql": from(queries.plain),
  });
  await duck(
    join(dir, "dev.duckdb"),
    "CREATE TABLE feed AS SELECT DATE '2026-04-01' + (i % 10)::INT AS day, i % 3 AS id, i AS n FROM range(60) AS r(i)",
  );
  return dir;
}

describe("--show-sql", () => {
  async function runInFreshConnection(database: string, sql: string): Promise<void> {
    const instance = await DuckDBInstance.create(database, { autoinstall_known_extensions: "false" });
    const connection = await instance.connect();
    await connection.run("SET TimeZone = 'Asia/Tokyo'");
    await connection.run(sql);
    connection.closeSync();
    instance.closeSync();
  }

  test.each(Object.entries(queries))("%s runs as it is, before and after its table exists", async (model, query) => {
    const dir = await smallProject();
    const database = join(dir, "dev.duckdb");
    const apply = async (period: string) =>
      runInFreshConnection(database, (await ingotOk(dir, "explain", model, "--show-sql", "--period", period)).stdout);
    await apply("2026-04-01..2026-04-11");
    expect(await exceptAllBothWays(database, `FROM ${model}`, query)).toEqual([]);
    await duck(database, "DELETE FROM feed WHERE n = 59; UPDATE feed SET id = 7 WHERE n = 49");
    await apply("2026-04-10..2026-04-11");
    expect(await exceptAllBothWays(database, `FROM ${model}`, query)).toEqual([]);
  });

  test("Backfill is what a run over the period sends, and NewData what the period dirties", async () => {
    const dir = await smallProject();
    await ingotOk(dir, "run", "--select", "rolling");
    const args = ["explain", "rolling", "--show-sql", "--period", "2026-04-05..2026-04-06"];
    const [backfill, newData] = (await ingotOk(dir, ...args, "--json")).json.triggers;
    const window = ["--start", "2026-04-05", "--end", "2026-04-06"];
    const { models } = (await ingotOk(dir, "run", "--select", "rolling", ...window, "--dry-run", "--json")).json;
    expect(backfill.statements).toEqual(models[0].chunks[0].statements);
    expect(backfill.statements.map((each) => each.split(/\s/)[0])).toEqual(["BEGIN", "DELETE", "INSERT", "COMMIT"]);
    expect(newData.windows).toEqual([["2026-04-04", "2026-04-08"]]);
    expect((await ingotOk(dir, ...args)).stdout.match(/^-- trigger: .*/gm)).toEqual([
      "-- trigger: Backfill",
      '-- trigger: NewData { source: "sources.feed" }',
    ]);
  });
});

test("a refusal exits 1, prints no SQL, and leaves the other models explained", async () => {
  const dir = await smallProject();
  const running = "SELECT day, sum(n) OVER (ORDER BY day) AS n FROM sources.feed";
  writeFiles(dir, { "models/running.sql": `---\n${byDay}\n---\n${running}` });
  const all = await ingot(dir, "explain", "--json");
  expect(all.code).toBe(1);
  expect(all.json.diagnostics).toMatchObject([{ code: "unbounded-window", file: "models/running.sql", line: 6 }]);
  expect([all.json.models.running.refused, all.json.models.rolling.refused]).toEqual([true, false]);
  expect(await ingot(dir, "explain", "running", "--show-sql")).toMatchObject({ code: 1, stdout: "" });
  const whole = await ingotOk(dir, "explain", "running", "--show-sql", "--allow-downgrade");
  expect(whole.stdout).toContain("CREATE OR REPLACE TABLE");
});

test.each([
  [["roling"], "Did you mean rolling"],
  [["--show-sql"], "needs a model"],
  [["rolling", "--period", "2026-04-01..2026-04-02"], "needs --show-sql"],
  [["rolling", "--show-sql", "--period", "2026-04-02..2026-04-01"], "ends before it starts"],
  [["sources.feed", "--show-sql"], "has no SQL"],
])("explain %s is a usage error", async (args, message) => {
  const result = await ingot(await smallProject(), "explain", ...args);
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
});
