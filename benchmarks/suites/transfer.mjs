// Rows on their way out as Arrow, and between two targets.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { feedOf, sql } from "../feed.mjs";
import { cell, execute, folderWith, ingot, interleaved, printTable, repoRoot, timed } from "../measure.mjs";
import { ingotTool } from "../tools/ingot.mjs";

async function loaded(name, feed) {
  const folder = folderWith(
    name,
    ingotTool({ targets: "  other: {type: duckdb, database: other.duckdb}\n" }).files([]),
  );
  const database = join(folder, "warehouse.duckdb");
  await feed.load(database);
  for (const day of [feed.lateDay, feed.newDay]) await feed.land(database, day);
  const [{ rows }] = await sql(database, "SELECT count(*)::INT AS rows FROM raw.events");
  return { folder, rows };
}

const rowOf = (title, rows, measured, heap = "") => [
  title,
  rows,
  cell(measured),
  `${(rows / measured.seconds / 1e6).toFixed(2)} million`,
  heap,
];

async function exported(feed, runs) {
  const { folder, rows } = await loaded("export", feed);
  const command = [...ingot, "query", "FROM events", "--format", "arrow", "--output", "events.arrow"];
  const { arrow } = await interleaved({ arrow: () => timed(command, folder) }, runs);
  const { numRows } = tableFromIPC(readFileSync(join(folder, "events.arrow")));
  if (numRows !== rows) throw new Error(`The export has ${numRows} of ${rows} rows.`);
  return rowOf("`query --format arrow`", rows, arrow);
}

async function copied(feed) {
  const { folder, rows } = await loaded("copy", feed);
  const [node, program] = ingot;
  const watched = [node, "--require", join(repoRoot, "benchmarks", "peak-heap.cjs"), program];
  const measured = timed([...watched, "copy", "--from", "dev", "--to", "other"], folder);
  execute([...ingot, "compare", "dev", "other", "--select", "events"], folder);
  const heap = Number(readFileSync(join(folder, "peak-heap"), "utf8")) / 2 ** 20;
  return rowOf("`copy`, DuckDB to DuckDB, one run", rows, measured, `${Math.round(heap)} MB`);
}

export async function transfer({ events, days, runs }) {
  printTable(
    ["", "Rows", "Whole process", "Rows a second", "Peak Node heap"],
    [await exported(feedOf(events, days), runs), await copied(feedOf(10 * events, days))],
  );
}
