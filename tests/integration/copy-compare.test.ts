import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, exceptAllBothWays, ingot, ingotOk, tempProject } from "../support/cli.js";

const clock = "timeseries: {event_time_column: day, partition_column: day, granularity: day}";

async function twoTargets(files: Record<string, string> = {}) {
  const dir = tempProject({
    "ingot.yml":
      "name: t\ntargets:\n  dev: {type: duckdb, database: a.duckdb}\n  prod: {type: duckdb, database: b.duckdb}\n",
    "events.yml": `name: raw.events\n${clock}\ncolumns: [{name: day, type: DATE}, {name: n, type: BIGINT}]\n`,
    "daily.sql": `---\nrefresh: incremental\ngrain: partition\n${clock}\n---\nSELECT day, sum(n) AS total FROM events GROUP BY day`,
    ...files,
  });
  const [a, b] = [join(dir, "a.duckdb"), join(dir, "b.duckdb")];
  await duck(
    a,
    "CREATE SCHEMA raw; CREATE TABLE raw.events AS SELECT DATE '2026-04-01' + (n % 6)::INT AS day, n FROM range(60) r(n)",
  );
  async function copy() {
    const { json } = await ingotOk(dir, "copy", "--from", "dev", "--to", "prod", "--json");
    expect(await exceptAllBothWays(a, "FROM b.raw.events", "FROM raw.events", `ATTACH '${b}' AS b`)).toEqual([]);
    return json.models.find(({ name }) => name === "events");
  }
  return { dir, a, b, copy };
}

test("copy rewrites the partitions that either side has changed, and no others", async () => {
  const { a, b, copy } = await twoTargets();
  expect(await copy()).toMatchObject({ status: "ran", rows: 60, written: "all" });
  expect(await copy()).toMatchObject({ status: "fresh", written: [] });

  await duck(a, "UPDATE raw.events SET n = -n WHERE n = 1; DELETE FROM raw.events WHERE day = '2026-04-06'");
  await duck(b, "UPDATE raw.events SET n = 0 WHERE n = 2");
  const written = [
    ["2026-04-02", "2026-04-04"],
    ["2026-04-06", "2026-04-07"],
  ];
  expect(await copy()).toMatchObject({ rows: 20, written });

  await duck(b, "DROP SCHEMA _ingot CASCADE; UPDATE raw.events SET n = 7 WHERE n = 6");
  expect(await copy()).toMatchObject({ rows: 10, written: [["2026-04-01", "2026-04-02"]] });
  for (const change of ["INSERT INTO raw.events VALUES (NULL, 1)", "ALTER TABLE raw.events ADD note TEXT"]) {
    await duck(a, change);
    expect(await copy()).toMatchObject({ written: "all" });
  }
});

test("copy turns files into a table, and does not empty it when the files are gone", async () => {
  const { dir, b, copy } = await twoTargets({
    "zones.yml": "path: data/*.jsonl\ncolumns: [{name: zone, type: VARCHAR}]\n",
    "data/z.jsonl": '{"zone": "007"}\n',
  });
  await copy();
  rmSync(join(dir, "data"), { recursive: true });
  const { code, stderr } = await ingot(dir, "copy", "--from", "dev", "--to", "prod");
  expect([code, stderr]).toEqual([1, expect.stringContaining("No file matches")]);
  expect(await duck(b, "FROM zones")).toEqual([{ zone: "007" }]);
});

test("compare names the partitions and rows that differ, and what is not built", async () => {
  const { dir, b, copy } = await twoTargets();
  await copy();
  await ingotOk(dir, "build");
  expect(await ingot(dir, "compare", "dev", "prod")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("daily is not built on prod"),
  });
  await ingotOk(dir, "build", "--target", "prod");
  await ingotOk(dir, "compare", "dev", "prod");

  await duck(b, "UPDATE daily SET total = 1234 WHERE day = '2026-04-03'");
  const { code, stdout } = await ingot(dir, "compare", "dev", "prod");
  expect([code, stdout]).toEqual([1, expect.stringMatching(/only in prod:\n.*\n.*\n +2026-04-03 +1234/)]);
  const { json } = await ingot(dir, "compare", "dev", "prod", "--json");
  expect(json.models).toMatchObject([
    { status: "different", partitions: [{ partition: "2026-04-03", left: 1, right: 1 }] },
  ]);
});
