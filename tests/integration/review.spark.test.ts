import { afterAll, expect, test } from "vitest";
import { ingotWith, tempProject } from "../support/cli.js";
import { asTable, byPartition, checkEdit, frontmatter } from "../support/review.js";
import { dropSchemas, onSpark, sparkTarget } from "../support/spark.js";

const { transport, host, port, schema } = sparkTarget("review");
afterAll(() => dropSchemas(schema));

test("both diffs foresee a run on Spark, one of them with no server", async () => {
  const env = { SPARK_HOST: host, SPARK_PORT: String(port), SPARK_SCHEMA: schema };
  const dir = tempProject({
    "ingot.yml": `targets:\n  prod: {type: spark, transport: ${transport}, host: "\${SPARK_HOST}", port: "\${SPARK_PORT}", schema: "\${SPARK_SCHEMA}"}`,
    "sources/events.yml": "name: events\ntimeseries: {partition_column: day, granularity: day}",
    "models/shown.sql": "SELECT * FROM smelt.sources.events",
    "models/daily.sql": byPartition("SELECT day, count(*) AS n, sum(id) AS total FROM shown GROUP BY day"),
    "models/top.sql": asTable("SELECT max(n) AS n FROM daily"),
    "models/latest.sql": frontmatter("strategy: merge\nunique_key: id", "SELECT id, day FROM shown"),
  });
  await onSpark(
    `CREATE SCHEMA ${schema}`,
    `CREATE TABLE ${schema}.events USING delta AS SELECT CAST(id AS INT) AS id, date_add(DATE '2026-03-01', CAST(id AS INT)) AS day FROM range(3)`,
  );
  for (const args of [["run"], ["describe", "-o", "production.json"]]) {
    const { code, stderr } = await ingotWith({ env }, dir, ...args);
    expect(code, stderr).toBe(0);
  }
  const edit = {
    files: {
      "models/daily.sql": ["count(*) AS n, sum(id) AS total", "count(id) AS n"],
      "models/latest.sql": ["id, day", "id, 1 AS day"],
    },
    says: {
      shown: { status: "unchanged" },
      daily: { status: "changed", needs: ["--allow-column-removal"], partitions_computed: 3, may_differ: ["n"] },
      top: { status: "unchanged", recomputed: true, may_differ: ["n"] },
      latest: { status: "changed", needs: ["--discard-history latest"] },
    },
  } as const;
  await checkEdit(dir, edit, env, ["statements"]);
});
