/** What only a run shows of the server's version. INGOT_SPARK_VERSION picks the server. */
import { afterAll, expect, test } from "vitest";
import { isOlder } from "../../src/core/model/spark-versions.js";
import { ingot, ingotOk, tempProject } from "../support/cli.js";
import { dropSchemas, onSpark, sparkSeesFiles, sparkTarget } from "../support/spark.js";
import { database } from "../support/sql.js";

const { host, port, schema } = sparkTarget("versions", { transport: "tcp" });
const config = `name: p\ntargets: {spark: {type: spark, host: ${host}, port: ${port}, schema: ${schema}, connect_timeout: 90}}`;
const [[version]] = await onSpark("SELECT version()");
afterAll(() => dropSchemas(schema));

test("a model that needs a newer version is refused at its place, and is right on one that has it", async () => {
  const dir = tempProject({
    "ingot.yml": config,
    "models/twice.sql": `---\nmaterialization: table\n---\nWITH r AS (SELECT uuid() AS k FROM range(3))
      SELECT count(*)::INT AS n FROM r JOIN r AS s USING (k)`,
  });
  const { code, stderr } = await ingot(dir, "run");
  if (isOlder(version, "4.0")) {
    expect([code, stderr]).toEqual([1, expect.stringMatching(/That needs Spark 4\.0.*twice\.sql:5:/s)]);
    expect(await onSpark(`SHOW SCHEMAS LIKE '${schema}'`)).toEqual([]);
  } else expect((await ingotOk(dir, "query", "--format", "json", "FROM twice")).json).toEqual([{ n: 3 }]);
});

test("a struct is not NULL in the rows that are older than the one field that is read of it", async () => {
  await onSpark(
    `CREATE SCHEMA IF NOT EXISTS ${schema}`,
    `CREATE TABLE ${schema}.old USING parquet AS SELECT named_struct('a', 1) AS s`,
  );
  const [[path]] = await onSpark(`SELECT input_file_name() FROM ${schema}.old`);
  await onSpark(`CREATE TABLE ${schema}.grown (s STRUCT<a: INT, b: INT>) USING parquet LOCATION '${path}'`);
  const sql = `SELECT s.b FROM ${schema}.grown WHERE s IS NOT NULL`;
  const { json } = await ingotOk(tempProject({ "ingot.yml": config }), "query", "--format", "json", sql);
  expect(json).toEqual([{ b: null }]);
});

test.runIf(sparkSeesFiles)("a small Parquet file of DuckDB's is read, or the error names the way round", async () => {
  const dir = tempProject({ "ingot.yml": config });
  const rows = "SELECT nullif(range, 1)::INT AS n FROM range(3)";
  await (await database()).run(`COPY (${rows}) TO '${dir}/small.parquet'`);
  await onSpark(
    `CREATE SCHEMA IF NOT EXISTS ${schema}`,
    `CREATE TABLE ${schema}.small USING parquet LOCATION '${dir}/small.parquet'`,
  );
  const ran = await ingot(dir, "query", "--format", "json", `SELECT max(n) AS n FROM ${schema}.small`);
  if (!isOlder(version, "4.0")) return expect(ran.json).toEqual([{ n: 2 }]);
  const [setting] = /spark\.sql\.\S+=false/.exec(ran.stderr) ?? [];
  expect(await onSpark(`SET ${setting}`, `SELECT max(n) FROM ${schema}.small`)).toEqual([[2]]);
});
