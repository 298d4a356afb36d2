// What ten times the partitions, the models or the history cost in CPU time, which a busy machine distorts least.
import { copyFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { checkAgainstRebuild, feedOf, sql } from "../feed.mjs";
import { execute, folderWith, interleaved, printTable, timed } from "../measure.mjs";
import { models } from "../pipeline.mjs";
import { ingotTool } from "../tools/ingot.mjs";
import { manyModels } from "./compile.mjs";
import { contender } from "./growth.mjs";

const THREE_YEARS = 3 * 365 * 24;

const hourlyModels = Object.entries({
  kept: (read) => `SELECT hour, device_id, amount FROM ${read("events")} WHERE amount % 7 <> 0`,
  by_device: (read) => `SELECT hour, device_id % 2 AS side, SUM(amount) AS amount FROM ${read("kept")} GROUP BY 1, 2`,
  by_hour: (read) => `SELECT hour, COUNT(*) AS sides, SUM(amount) AS amount FROM ${read("by_device")} GROUP BY hour`,
  rolling: (read) => `SELECT hour, MAX(amount) OVER (
      ORDER BY hour RANGE BETWEEN INTERVAL '3 hours' PRECEDING AND CURRENT ROW) AS peak FROM ${read("by_hour")}`,
  against_peak: (read) => `SELECT k.hour, k.device_id, r.peak - k.amount AS below
    FROM ${read("kept")} AS k JOIN ${read("rolling")} AS r ON r.hour = k.hour`,
}).map(([name, sql]) => ({ name, clock: "hour", sql }));

/** Four rows in each hour, with the last hour held back. */
function hourlyFeed(hours) {
  const rows = (from, to) => `SELECT TIMESTAMP '2023-01-01' + to_hours(n // 4) AS hour, n % 5 AS device_id,
    n * 31 % 1000 AS amount FROM range(${4 * from}, ${4 * to}) AS _(n)`;
  return {
    load: (database) => sql(database, `CREATE SCHEMA raw; CREATE TABLE raw.events AS ${rows(0, hours)}`),
    land: (database) => sql(database, `INSERT INTO raw.events ${rows(hours, hours + 1)}`),
  };
}

/** Each call starts with no table and no cache. */
async function firstRun(name, count) {
  const [tool, list] = [ingotTool(), manyModels(count)];
  const folder = folderWith(name, tool.files(list));
  const [database, prepared] = [join(folder, "warehouse.duckdb"), join(folder, "prepared")];
  await feedOf(1000, 10).load(prepared);
  return {
    measure() {
      rmSync(join(folder, ".ingot"), { recursive: true, force: true });
      copyFileSync(prepared, database);
      execute(["sync", database]);
      return { ...timed(tool.command(), folder), fileBytes: statSync(database).size };
    },
    check: () => checkAgainstRebuild(database, undefined, list),
  };
}

const cases = {
  hours: () => ({
    title: `A new hour through 5 models, on ${THREE_YEARS / 10} hours`,
    prepare: (name, times) =>
      contender(name, {
        feed: hourlyFeed((times * THREE_YEARS) / 10),
        list: hourlyModels,
        clock: { column: "hour", granularity: "hour" },
        newDay: true,
      }),
  }),
  models: () => ({ title: "First run of 200 small models", prepare: (name, times) => firstRun(name, 200 * times) }),
  days: ({ events, days }) => ({
    title: `A new day, on ${days} days`,
    prepare: (name, times) =>
      contender(name, { feed: feedOf(times * events, times * days), list: models, newDay: true }),
  }),
};

const cell = ({ cpu, megabytes, fileBytes }) =>
  `${cpu.toFixed(2)} s, ${Math.round(megabytes)} MB${fileBytes ? `, a file of ${Math.round(fileBytes / 2 ** 20)} MB` : ""}`;

async function rowOf(name, options) {
  const { title, prepare } = cases[name](options);
  const pair = [await prepare(`scale-${name}-small`, 1), await prepare(`scale-${name}-large`, 10)];
  const { small, large } = await interleaved({ small: pair[0].measure, large: pair[1].measure }, options.runs);
  for (const each of pair) await each.check();
  return [title, cell(small), cell(large), `${(large.cpu / small.cpu).toFixed(2)}x`];
}

const suiteOf = (names) => async (options) => {
  const rows = [];
  for (const name of names) rows.push(await rowOf(name, options));
  printTable(["CPU time", "Usual", "Ten times", "Ratio"], rows);
};

/** `scale` runs every case, and `scale:hours` only that one. */
export const scaleSuites = {
  scale: suiteOf(Object.keys(cases)),
  ...Object.fromEntries(Object.keys(cases).map((name) => [`scale:${name}`, suiteOf([name])])),
};
