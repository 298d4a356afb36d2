// Sources in PostgreSQL and in S3, on servers of this machine.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import pg from "pg";
import { globSync } from "tinyglobby";
import { awsEnvironment, s3ClientFor, startPostgres, startS3 } from "../../scripts/servers.mjs";
import { sql } from "../feed.mjs";
import { cell, folderWith, ingot, interleaved, printTable, ratio, repoRoot, timed } from "../measure.mjs";

const perDay = "SELECT CAST(placed_at AS DATE) AS day, count(*) AS n, sum(amount) AS total FROM orders GROUP BY 1";

const projectWith = (name, source, more = "") =>
  folderWith(name, {
    "ingot.yml": `targets: {dev: {type: duckdb, database: dev.duckdb}}\n${more}`,
    "models/orders.yml": `${source}\ntimeseries: {partition_column: placed_at, granularity: day}`,
    "models/daily.sql": `---\nrefresh: incremental\ntimeseries: {partition_column: day, granularity: day}\n---\n${perDay}`,
  });

const remove = (folder, ...names) => {
  for (const name of names) rmSync(join(folder, name), { recursive: true, force: true });
};

/** The same text in PostgreSQL and in DuckDB. `series` gives `i`. */
const ordersOver = (series, rows, days) => `
  SELECT i::bigint AS id, (i::bigint * 7919 % 100000)::int AS customer_id, (i::bigint * 31 % 100000 / 100.0)::numeric(12,2) AS amount,
    'status ' || i % 5 AS status, TIMESTAMPTZ '2026-01-01 00:00:00+00' + INTERVAL '1 second' * floor(i * ${(days * 86400) / (rows + 1)}) AS placed_at,
    md5(i::text) AS note
  FROM ${series}`;

const asText = (from) => `SELECT string_agg(concat_ws(' ', day, n, total), ',' ORDER BY day) AS days FROM ${from} AS d`;

async function check(folder, [expected]) {
  const [found] = await sql(join(folder, "dev.duckdb"), asText("daily"));
  if (found.days !== expected.days) throw new Error(`${folder} differs from its plain query.`);
}

async function fromPostgres(rows, days, runs) {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  try {
    await client.connect();
    await client.query(
      `SET TimeZone = 'UTC'; CREATE TABLE orders AS ${ordersOver(`generate_series(1, ${rows}) AS i`, rows, days)}`,
    );
    await client.query("VACUUM ANALYZE orders");
    const folder = projectWith(
      "postgres",
      "connection: shop\nname: orders",
      `connections: {shop: {type: postgres, url: "${server.url}"}}`,
    );
    const run = () => timed([...ingot, "run"], folder);
    async function life() {
      remove(folder, "dev.duckdb", ".ingot");
      const first = run();
      remove(folder, "dev.duckdb");
      const [cached, idle] = [run(), run()];
      await client.query(`UPDATE orders SET amount = amount + 1 WHERE id % ${rows / 20} = 7`);
      const changed = run();
      await check(folder, (await client.query(asText(`(${perDay})`))).rows);
      return { first, cached, idle, changed, reading: { cpu: first.cpu - cached.cpu } };
    }
    const { first, cached, idle, changed, reading } = (await interleaved({ life }, runs)).life;
    const rate = ({ cpu }) => Math.round(rows / cpu / 1000) * 1000;
    const row = (title, measured, ...more) => [title, cell(measured), measured.cpu.toFixed(2), ...more];
    printTable(
      [`${rows} rows in PostgreSQL`, "Whole process", "CPU seconds", "Rows a CPU second"],
      [
        row("First build", first, rate(first)),
        row("The same from a full cache", cached, ""),
        ["The difference: reading the rows", "", reading.cpu.toFixed(2), rate(reading)],
        row("Nothing to do", idle, ""),
        row("20 scattered updates", changed, ""),
      ],
    );
  } finally {
    await client.end();
    await server.stop();
  }
}

async function fromS3(server, { rows, days, objects, runs }) {
  const data = folderWith("objects");
  const orders = ordersOver(`range(1, ${rows + 1}) AS r(i)`, rows, days);
  await sql(
    ":memory:",
    `COPY (SELECT *, (id - 1) * ${objects} // ${rows} AS part FROM (${orders})) TO '${data}' (FORMAT parquet, PARTITION_BY part)`,
  );
  const [client, prefix, names] = [s3ClientFor(server.endpoint), `orders-${objects}/`, globSync("**", { cwd: data })];
  for (const name of names)
    await client.send(
      new PutObjectCommand({ Bucket: server.bucket, Key: prefix + name, Body: readFileSync(join(data, name)) }),
    );
  const near = projectWith("near", "path: data/*/*.parquet");
  const far = projectWith("far", `path: s3://${server.bucket}/${prefix}*/*.parquet`);
  const withAws = ["env", ...Object.entries(awsEnvironment(server.endpoint)).map((entry) => entry.join("="))];
  const { byHand, direct } = await interleaved(
    {
      byHand() {
        remove(near, "dev.duckdb", ".ingot", "data");
        const script = [process.execPath, join(repoRoot, "benchmarks", "download.mjs"), server.bucket, prefix, "data"];
        const [download, build] = [timed([...withAws, ...script], near), timed([...ingot, "run"], near)];
        return { download, build, both: { seconds: download.seconds + build.seconds } };
      },
      direct() {
        remove(far, "dev.duckdb", ".ingot");
        const run = () => timed([...withAws, ...ingot, "run"], far);
        return { first: run(), idle: run() };
      },
    },
    runs,
  );
  await check(
    far,
    await sql(":memory:", `SET TimeZone = 'UTC'; ${asText(`(${perDay.replace("orders", `(${orders})`)})`)}`),
  );
  const seconds = (measured) => `${measured.seconds.toFixed(2)} s`;
  return [
    names.length,
    ...[byHand.download, byHand.build, direct.first].map(seconds),
    ratio(direct.first, byHand.both),
    seconds(direct.idle),
  ];
}

export async function remote({ events, days, runs }) {
  await fromPostgres(2 * events, days, runs);
  const server = await startS3();
  try {
    const rows = [];
    for (const objects of [days, 2000]) rows.push(await fromS3(server, { rows: 5 * events, days, objects, runs }));
    printTable(
      [
        `Objects, with ${5 * events} rows`,
        "Download",
        "Build from disk",
        "Build from S3",
        "Against both",
        "Nothing to do",
      ],
      rows,
    );
  } finally {
    await server.stop();
  }
}
