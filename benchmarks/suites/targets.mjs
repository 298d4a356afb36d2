// The daily scenarios on each kind of target, and on Spark also with the same writes sent by hand. Needs Java and the addon.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startLocalServer } from "../../scripts/spark-server.mjs";
import { checkAgainstRebuild, feedOf } from "../feed.mjs";
import { execute, folderWith, ingot, interleaved, ratio, repoRoot, timed } from "../measure.mjs";
import { models, plusDays, rewrites, windowed } from "../pipeline.mjs";
import { countingProxy } from "../statement-counter.mjs";
import { ingotTool } from "../tools/ingot.mjs";
import { printResults, scenarios } from "./daily.mjs";

const titles = { dev: "DuckDB", lake: "Delta target", cluster: "Spark", hand: "Spark, by hand" };

/** The queries are translated beforehand, so that both sides send Spark the same work. */
function handWritten(folder, scenario, feed) {
  const translated = (sql) => {
    writeFileSync(join(folder, "query.txt"), sql);
    return execute([...ingot, "transpile", "--to", "spark", "--target", "hand", "query.txt"], folder);
  };
  const asNamed = (name) => name;
  if (scenario === "nothing")
    return ["SELECT (SELECT count(*) FROM raw.events) > (SELECT count(*) FROM hand.events_parsed)"];
  return models.map((model) => {
    const { name, clock } = model;
    if (scenario === "first")
      return `CREATE TABLE hand.${name} USING delta PARTITIONED BY (${clock}) AS ${translated(model.sql(asNamed))}`;
    const [start, end] = rewrites[scenario][name].map((days) => `DATE '${plusDays(feed[scenario], days)}'`);
    const query = translated(windowed(model, asNamed, start, end));
    return `INSERT INTO hand.${name} REPLACE WHERE ${clock} >= ${start} AND ${clock} < ${end} ${query}`;
  });
}

async function life(feed, proxy) {
  const spark = `type: spark, host: 127.0.0.1, port: ${proxy.port}, staging: staging`;
  const targets = `  lake: {type: delta, path: lake}\n  cluster: {${spark}, schema: bench}\n  hand: {${spark}, schema: hand}\n`;
  const folder = folderWith("targets", ingotTool({ targets }).files());
  const database = join(folder, "warehouse.duckdb");
  const send = (...statements) => [
    process.execPath,
    join(repoRoot, "benchmarks/spark-floor.mjs"),
    proxy.port,
    ...statements,
  ];
  const drops = ["raw", "hand", "bench", "bench__ingot"].map((schema) => `DROP SCHEMA IF EXISTS ${schema} CASCADE`);
  execute(send(...drops, "CREATE SCHEMA hand"));
  await feed.load(database);

  const measured = Object.fromEntries(Object.values(titles).map((title) => [title, {}]));
  for (const scenario of Object.keys(scenarios)) {
    if (feed[scenario]) await feed.land(database, feed[scenario]);
    if (scenario !== "nothing")
      for (const to of ["lake", "cluster"]) execute([...ingot, "copy", "--from", "dev", "--to", to], folder);
    for (const [target, title] of Object.entries(titles)) {
      const command =
        target === "hand" ? send(...handWritten(folder, scenario, feed)) : [...ingot, "run", "--target", target];
      proxy.take();
      measured[title][scenario] = { ...timed(command, folder), statements: proxy.take() };
    }
  }
  await checkAgainstRebuild(database);
  for (const target of ["lake", "cluster", "hand"]) execute([...ingot, "compare", "dev", target], folder);
  return measured;
}

export async function targets({ events, days, runs }) {
  const feed = feedOf(events, days);
  // The test server's settings favour tiny data.
  const server = await startLocalServer({
    folder: folderWith("spark"),
    conf: { "spark.sql.codegen.wholeStage": true },
  });
  const proxy = await countingProxy(server.port);
  try {
    const { all } = await interleaved({ all: () => life(feed, proxy) }, runs);
    const [ours, byHand] = [all[titles.cluster], all[titles.hand]];
    printResults(all, scenarios, (scenario) => [
      ["Spark against by hand", ratio(ours[scenario], byHand[scenario])],
      ["Statements, ingot and by hand", `${ours[scenario].statements} and ${byHand[scenario].statements}`],
    ]);
  } finally {
    await proxy.close();
    await server.stop();
  }
}
