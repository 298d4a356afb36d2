// The shop's changes on Spark, beside a rebuild by bare CREATE OR REPLACE statements.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "../../examples/shop/raw.mjs";
import { startLocalServer } from "../../scripts/spark-server.mjs";
import { sql } from "../feed.mjs";
import { execute, folderWith, ingot, interleaved, printTable, repoRoot, timed } from "../measure.mjs";
import { shopPart, shopSteps } from "../shop.mjs";

const schemas = ["kept", "hand"];

/** So far, in seconds. */
function cpuOf({ pid }) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13, 15);
  return (Number(user) + Number(system)) / 100;
}

function projectOf({ models, sources }, { port }, schema) {
  const spark = { type: "spark", host: "127.0.0.1", port, schema, staging: "staging" };
  const targets = { spark, dev: { type: "duckdb", database: "warehouse.duckdb" } };
  return folderWith(`warehouse-${schema}`, {
    "ingot.yml": JSON.stringify({ default_materialization: "table", targets }),
    ...Object.fromEntries(sources.map(([name, yaml]) => [`models/raw/${name}.yml`, yaml])),
    ...Object.fromEntries(models.map((model) => [`models/${model.name}.sql`, model.sql()])),
  });
}

const onSpark = (...args) => [...ingot, ...args, "--target", "spark"];

/** The queries are translated beforehand, so that every side sends Spark the same ones, under the same settings. */
function statementsOf({ models }, folder) {
  const settings = execute(onSpark("run", "--dry-run", "--show-sql"), folder).match(/^SET [^;\n]+/gm);
  const rebuilds = models.map(({ name }) => {
    const query = execute(onSpark("transpile", "--to", "spark", `models/${name}.sql`), folder);
    return `CREATE OR REPLACE TABLE hand.${name} USING delta AS ${query}`;
  });
  return [...settings, ...rebuilds];
}

/** Spark itself fails the statement, unless the two tables have the same count and sum of row hashes. */
function sameRows({ name }, step) {
  const digest = (schema) =>
    `(SELECT struct(count(*), sum(CAST(xxhash64(to_json(struct(*))) AS DECIMAL(20,0)))) FROM ${schema}.${name})`;
  return `SELECT assert_true(${digest("kept")} <=> ${digest("hand")}, 'After "${step}", ${name} differs from its rebuild.')`;
}

async function life(server, { scale, steps, select, preferIncrements }) {
  const part = shopPart(select);
  const [kept, hand] = schemas.map((schema) => projectOf(part, server, schema));
  const send = (...statements) => [
    process.execPath,
    join(repoRoot, "benchmarks/spark-floor.mjs"),
    server.port,
    ...statements,
  ];
  const all = ["raw", ...schemas.flatMap((schema) => [schema, `${schema}__ingot`])];
  execute(send(...all.map((schema) => `DROP SCHEMA IF EXISTS ${schema} CASCADE`), "CREATE SCHEMA hand"));
  const database = join(hand, "warehouse.duckdb");
  function copy() {
    execute([...ingot, "copy", "--from", "dev", "--to", "spark"], hand);
    // The first reader of a new version pays for all.
    execute(send(...part.sources.map(([name]) => `SELECT count(*) FROM raw.${name}`)));
  }
  await sql(database, load(scale));
  copy();
  const statements = statementsOf(part, hand);

  function measured(command, folder, read) {
    const before = cpuOf(server);
    const { cpu, seconds } = timed(command, folder, read);
    return { cpu: cpu + cpuOf(server) - before, seconds };
  }

  const [costs, ran] = [{}, {}];
  let rebuild;
  for (const [step, change] of shopSteps(steps)) {
    if (change) await sql(database, change).then(copy);
    // ingot goes first, so it is the one that warms the server. Later runs are free of that.
    const ours = measured(
      onSpark("run", "--json", ...(preferIncrements ? ["--prefer-increments"] : [])),
      kept,
      (json) => {
        ran[step] = JSON.parse(json).models.filter(({ status }) => status === "ran");
      },
    );
    if (!rebuild || change) rebuild = measured(send(...statements), hand);
    if (change || ran[step].length > 0) execute(send(...part.models.map((model) => sameRows(model, step))));
    costs[step] = { ours, rebuild };
    console.error(`  ${step}: ${ours.cpu.toFixed(0)} s against ${rebuild.cpu.toFixed(0)} s`);
  }
  return { costs, ran };
}

export async function warehouseOnSpark(options) {
  console.log(`${shopPart(options.select).models.length} plain models at scale ${options.scale}, on Spark`);
  // The test server's settings favour tiny data.
  const server = await startLocalServer({
    folder: folderWith("spark"),
    conf: { "spark.sql.codegen.wholeStage": true },
  });
  let lastRan;
  async function contend() {
    const { costs, ran } = await life(server, options);
    lastRan = ran;
    return costs;
  }
  const { spark } = await interleaved({ spark: contend }, options.runs).finally(() => server.stop());
  const cell = ({ cpu, seconds }) => `${cpu.toFixed(1)} s, ${seconds.toFixed(1)} s`;
  printTable(
    ["CPU of server and client, and time", "ingot", "The rebuild", "Ratio of CPU"],
    Object.entries(spark).map(([step, { ours, rebuild }]) => [
      step,
      ...[ours, rebuild].map(cell),
      (ours.cpu / rebuild.cpu).toFixed(2),
    ]),
  );
  printTable(
    ["In the last run", "Model", "Method", "Why"],
    Object.entries(lastRan).flatMap(([step, models]) =>
      models.flatMap(({ name, method, why }) => (why ? [[step, name, method, why]] : [])),
    ),
  );
}
