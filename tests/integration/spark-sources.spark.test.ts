/** What a run on Spark reads of a Delta source, and how many statements it sends. */
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Backend } from "../../src/backends/backend.js";
import { DAY_MICROS } from "../../src/core/interval.js";
import { scan, selectAll } from "../../src/core/ir/build.js";
import { isOlder } from "../../src/core/model/spark-versions.js";
import { tableName } from "../../src/core/relation.js";
import { sense } from "../../src/engine/state/signals.js";
import { ingotOk, tempProject } from "../support/cli.js";
import { startProxy } from "../support/proxy.js";
import { dropSchemas, onSpark, openTarget, sparkSeesFiles, sparkTarget } from "../support/spark.js";

const target = sparkTarget("sources");
const { schema } = target;
let spark: Backend;
beforeAll(async () => {
  await onSpark(`CREATE SCHEMA ${schema}`);
  spark = await openTarget(target, { access: "read" });
});
afterAll(async () => {
  await spark.close();
  await dropSchemas(schema);
});

const opened = ({ head, series }) => ({ head, part: (digest) => series.flat().find((part) => part.digest === digest) });

/** Gives a function that runs statements and senses the table, expects what hashing it whole gives, and says how it was told. */
function following(name: string, column?: string, declared = {}) {
  const table = tableName(schema, name);
  const clock = column ? { column, grain: "day" as const } : undefined;
  let previous: Parameters<typeof sense>[3];
  return async (statements: string[], meanwhile = (work) => work()) => {
    await onSpark(...statements.map((sql) => sql.replaceAll("@", `${schema}.${name}`)), "SELECT 1");
    const from = scan(table, (await spark.describe(table)).columns, { clock });
    let kind: string | undefined;
    const changes = async (...args) => {
      const found = await spark.changes(...args);
      kind = found.change.kind;
      return found;
    };
    const source = { name, clock, ...declared };
    const { content, signal } = await meanwhile(() => sense({ ...spark, changes }, source, from, previous, []));
    previous = opened(signal);
    const whole = await spark.fingerprint(selectAll(from), { clock });
    expect([new Map(content.partitions), content.unplaced]).toEqual([whole.partitions, whole.unplaced]);
    return kind;
  };
}

const dataFiles = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => /part-[^/]*\.parquet$/.test(path));

/** The data files that are there now are away during the work. */
function without(folder: string) {
  const files = dataFiles(folder);
  const move = (from: string, to: string) => {
    for (const file of files) renameSync(join(folder, file + from), join(folder, file + to));
  };
  return async (work) => {
    move("", ".away");
    return work().finally(() => move(".away", ""));
  };
}

const modern = "delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name', delta.checkpointInterval = 3";
const january =
  "SELECT id, TIMESTAMP_NTZ '2026-01-01 00:00:00.000900' + make_dt_interval(CAST(id AS INT)) AS at FROM range(12)";
const create = (folder: string, rest: string) => `CREATE TABLE @ USING delta LOCATION '${folder}' ${rest}`;

test.runIf(sparkSeesFiles)(
  "partitions of the clock are hashed again, with deletion vectors and column mapping",
  async () => {
    const [folder, after] = [join(tempProject(), "a [b] é"), following("by_day", "day")];
    const rows = "SELECT id, DATE '2026-01-01' + CAST(id div 6 AS INT) AS day FROM range(12)";
    await after([create(folder, `PARTITIONED BY (day) TBLPROPERTIES (${modern}) AS ${rows}`)]);
    const old = without(folder);
    const newDay = "INSERT INTO @ VALUES (20, DATE '2026-01-20'), (21, DATE '2026-01-20')";
    expect(await after([newDay, "DELETE FROM @ WHERE day = '2026-01-20' AND id = 20"], old)).toBe("partitions");
    expect(await after(["DELETE FROM @ WHERE id < 7"])).toBe("partitions");
    expect(await after(["INSERT INTO @ VALUES (30, NULL)"], old)).toBe("difference");
  },
);

test.runIf(sparkSeesFiles)(
  "without partitions, only the rows in the ranges of the changed files are hashed",
  async () => {
    const [folder, after] = [tempProject(), following("flat", "at")];
    await after([create(folder, `TBLPROPERTIES (${modern}) AS ${january}`)]);
    const old = without(folder);
    const late = "INSERT INTO @ VALUES (20, '2026-02-01 23:59:59.999999'), (21, NULL), (22, '1500-01-01')";
    expect(await after([late.replaceAll(/'[^']+'/g, "TIMESTAMP_NTZ $&")], old)).toBe("difference");
    expect(
      await after(["UPDATE @ SET at = at + INTERVAL 1 DAY WHERE id = 20", "DELETE FROM @ WHERE id = 22"], old),
    ).toBe("difference");
    // The old row lies outside the range of the file that replaces its own.
    await after(["ALTER TABLE @ SET TBLPROPERTIES (delta.enableDeletionVectors = false)"]);
    expect(await after(["UPDATE @ SET id = 50 WHERE id = 20"])).toBe("rewritten");
    expect(await after(["OPTIMIZE @"], (work) => without(folder)(work))).toBe("partitions");
    const again = ["ALTER TABLE @ DROP COLUMN at", "ALTER TABLE @ ADD COLUMN at TIMESTAMP_NTZ"];
    expect(await after(again)).toBe("redefined");
  },
);

test.runIf(sparkSeesFiles)("a table without a clock is followed by its partitions and keys", async () => {
  const [folder, after] = [tempProject(), following("by_shop")];
  await after([create(folder, "PARTITIONED BY (shop) AS SELECT id, 'a/b' AS shop FROM range(12)")]);
  const rows = "INSERT INTO @ VALUES (9007199254740993, 'a/b'), (21, NULL), (22, ''), (23, 'it\\'s')";
  expect(await after([rows], without(folder))).toBe("difference");
  expect(await after(["DELETE FROM @ WHERE shop IS NULL"])).toBe("difference");
});

test.runIf(sparkSeesFiles)(
  "where the log tells too little, a declaration counts unless the log contradicts it",
  async () => {
    const [folder, after] = [tempProject(), following("bare", "at", { appendOnly: true })];
    const made = create(
      folder,
      `TBLPROPERTIES (delta.dataSkippingNumIndexedCols = 0, delta.checkpointInterval = 3) AS ${january}`,
    );
    await after([made]);
    expect(await after(["INSERT INTO @ VALUES (20, TIMESTAMP_NTZ '2026-02-01')"])).toBe("unknown");
    expect(await after(["UPDATE @ SET id = 21 WHERE id = 20"])).toBe("rewritten");
    // The commit that the last run saw has expired.
    await onSpark(`UPDATE ${schema}.bare SET id = 22 WHERE id = 21`);
    rmSync(join(folder, "_delta_log", `${"2".padStart(20, "0")}.json`));
    expect(await after([])).toBe("rewritten");

    await onSpark(`DROP TABLE ${schema}.bare`);
    rmSync(folder, { recursive: true });
    mkdirSync(folder);
    const other = [made.replace("SELECT id", "SELECT -id AS id"), ...Array(3).fill("INSERT INTO @ VALUES (5, NULL)")];
    expect(await after(other)).toBe("redefined");
  },
);

test("what was taken on trust is hashed again when the declaration goes", async () => {
  const name = `${schema}.trusted`;
  await onSpark(`CREATE TABLE ${name} USING delta TBLPROPERTIES (delta.dataSkippingNumIndexedCols = 0) AS ${january}`);
  const [table, clock] = [tableName(schema, "trusted"), { column: "at", grain: "day" as const }];
  const from = scan(table, (await spark.describe(table)).columns, { clock });
  let previous: Parameters<typeof sense>[3];
  async function partitionsUnder(declared) {
    const { content, signal } = await sense(spark, { name, clock, ...declared }, from, previous, []);
    previous = opened(signal);
    return new Map(content.partitions);
  }
  const changesWithin = { months: 0, micros: 2 * DAY_MICROS };
  await partitionsUnder({ changesWithin });
  await onSpark(`UPDATE ${name} SET id = 99 WHERE id = 0`);
  const { partitions } = await spark.fingerprint(selectAll(from), { clock });
  expect(await partitionsUnder({ changesWithin })).not.toEqual(partitions);
  expect(await partitionsUnder({})).toEqual(partitions);
});

test("a VARIANT column that no model reads does not get in the way", async ({ skip }) => {
  skip(isOlder(spark.traits.version, "4.0"), "Spark 3.5 has no VARIANT");
  const own = sparkTarget("variant");
  const { host, port, transport } = own;
  const timeseries = "timeseries: {partition_column: day, granularity: day}";
  const table = (sql: string) => `---\nmaterialization: table\n---\n${sql}`;
  const dir = tempProject({
    "ingot.yml": JSON.stringify({ targets: { s: { type: "spark", host, port, transport, schema: own.schema } } }),
    "models/loose.yml": `name: ${schema}.loose\n${timeseries}`,
    "models/by_key.sql": table("WITH s AS (SELECT * FROM loose) SELECT id, count(*) AS n FROM s GROUP BY id"),
    "models/by_day.sql": `---\nrefresh: incremental\ngrain: partition\n${timeseries}\n---\nSELECT day, id FROM loose`,
  });
  const row = (id: number) =>
    `SELECT ${id} AS id, parse_json('{"a": ${id}}') AS extra, array(parse_json('1')) AS more, DATE '2026-01-0${id}' AS day`;
  await onSpark(`CREATE TABLE ${schema}.loose USING delta AS ${row(1)}`);
  await ingotOk(dir, "run");
  await onSpark(`INSERT INTO ${schema}.loose ${row(2)}`);
  await ingotOk(dir, "run", "--prefer-increments");
  for (const model of ["by_key", "by_day"])
    expect(await onSpark(`SELECT id FROM ${own.schema}.${model} ORDER BY id`)).toEqual([[1], [2]]);

  for (const reader of ["SELECT * FROM loose", "SELECT count(*) AS n FROM (SELECT DISTINCT * FROM loose)"]) {
    writeFileSync(join(dir, "models/reader.sql"), table(reader));
    await expect(ingotOk(dir, "run", "--select", "reader")).rejects.toThrow(/column extra.*models\/reader.sql/s);
  }
  await dropSchemas(own.schema);
});

test("a new day through four models takes 22 statements at most, and nothing to do 9", async () => {
  const own = sparkTarget("chatter", { transport: "tcp", port: Number(process.env.INGOT_TEST_SPARK_PORT) });
  const proxy = await startProxy(own);
  const timeseries = "timeseries: {partition_column: day, granularity: day}";
  const model = (input: string) =>
    `---\nrefresh: incremental\ngrain: partition\n${timeseries}\n---\nSELECT day, n + 1 AS n FROM ${input}`;
  const dir = tempProject({
    "ingot.yml": `targets: {s: {type: spark, host: 127.0.0.1, port: ${proxy.address.port}, schema: ${own.schema}, connect_timeout: 90}}`,
    "models/m0.yml": `name: ${schema}.feed\n${timeseries}`,
    ...Object.fromEntries([1, 2, 3, 4].map((at) => [`models/m${at}.sql`, model(`m${at - 1}`)])),
  });
  async function statementsOfRun() {
    proxy.take();
    await ingotOk(dir, "run");
    // The lease is renewed by the clock.
    const sent = proxy.take().split("ExecuteStatement").slice(1);
    return sent.filter((sql) => !/'ingot.expires' = '\d+'\)/.test(sql) || sql.includes("CREATE VIEW")).length;
  }
  await onSpark(
    `CREATE TABLE ${schema}.feed USING delta PARTITIONED BY (day) AS SELECT DATE '2026-01-01' AS day, 0 AS n`,
  );
  await statementsOfRun();
  await onSpark(`INSERT INTO ${schema}.feed VALUES (DATE '2026-01-02', 10)`);
  expect(await statementsOfRun()).toBeLessThanOrEqual(22);
  expect(await statementsOfRun()).toBeLessThanOrEqual(9);

  // Rows go into a partition by position, so a table that someone has rearranged must be described again.
  await onSpark(`ALTER TABLE ${own.schema}.m4 ALTER COLUMN n FIRST`, `UPDATE ${own.schema}.m4 SET n = 0 WHERE n = 4`);
  await ingotOk(dir, "run");
  expect(await onSpark(`SELECT n FROM ${own.schema}.m4 ORDER BY day`)).toEqual([[4], [14]]);
  proxy.die();
  await dropSchemas(own.schema);
});
