// Compiling a large project, with no cache and with the tool's own.
import { join } from "node:path";
import { feedOf } from "../feed.mjs";
import { cell, folderWith, ingot, interleaved, printTable, ratio, timed } from "../measure.mjs";
import { ingotTool } from "../tools/ingot.mjs";
import { againstPeers, printResults } from "./daily.mjs";

const CHAIN = 20;

const shapes = [
  (input, n) =>
    `SELECT event_date, device_id, amount * ${n} % 97 AS amount FROM ${input} AS t WHERE device_id % 101 <> ${n}`,
  (input, n) =>
    `SELECT event_date, device_id % ${n + 7} AS device_id, MAX(amount) AS amount FROM ${input} AS t GROUP BY 1, 2`,
  (input, n) => `SELECT event_date, device_id, ${n} + MAX(amount) OVER (
      PARTITION BY device_id ORDER BY event_date RANGE BETWEEN INTERVAL '2 days' PRECEDING AND CURRENT ROW) AS amount
    FROM ${input} AS t`,
  (input, n) => `WITH large AS (SELECT event_date, device_id, amount FROM ${input} AS t WHERE amount > ${n})
    SELECT a.event_date, a.device_id, COALESCE(b.amount, a.amount) AS amount
    FROM ${input} AS a LEFT JOIN large AS b ON b.device_id = a.device_id AND b.event_date = a.event_date - 1`,
];

const root = (input, n) => `SELECT event_date, device_id, seconds_in_day + ${n} AS amount FROM ${input} AS t`;

/** Chains of filters, aggregates, window frames and joins. No two have the same text. */
export const manyModels = (count) =>
  Array.from({ length: count }, (_, n) => {
    const [input, shape] = n % CHAIN === 0 ? ["events", root] : [`m${n - 1}`, shapes[n % shapes.length]];
    return { name: `m${n}`, clock: "event_date", reads: { [input]: [2, 0] }, sql: (read) => shape(read(input), n) };
  });

export async function compiling(tool, count) {
  const folder = folderWith(`compile-${tool.name.replace(/\W+/g, "-")}`, tool.files(manyModels(count)));
  await feedOf(1000, 10).load(join(folder, "warehouse.duckdb"), "v1.5.0");
  return { cold: timed(tool.compile, folder), warm: timed(tool.compile, folder) };
}

async function startUp(runs) {
  const contenders = { node: () => timed([process.execPath, "--eval", ""]), help: () => timed([...ingot, "--help"]) };
  const { node, help } = await interleaved(contenders, 3 * runs);
  printTable(["Bare Node", "`ingot --help`", "Ratio"], [[cell(node), cell(help), ratio(help, node)]]);
}

export async function compile({ runs, peers }) {
  await startUp(runs);
  const contenders = [ingotTool(), ...peers].map((tool) => [tool.name, () => compiling(tool, 500)]);
  const results = await interleaved(Object.fromEntries(contenders), runs);
  const titles = { cold: "500 models, cold", warm: "500 models, warm" };
  printResults(results, titles, (scenario) => againstPeers(results, peers, scenario));
}
