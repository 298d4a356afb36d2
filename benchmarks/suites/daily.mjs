// The life of a pipeline: its first build, a new day, a run with nothing to do, and a day that lands late.
import { join } from "node:path";
import { checkAgainstRebuild, feedOf } from "../feed.mjs";
import { cell, folderWith, interleaved, printTable, ratio, timed } from "../measure.mjs";
import { floorTool } from "../tools/floor.mjs";
import { ingotTool } from "../tools/ingot.mjs";

export const scenarios = { first: "First build", newDay: "A new day", nothing: "Nothing to do", lateDay: "A late day" };

export async function life(tool, feed, steps = Object.keys(scenarios)) {
  const folder = folderWith(tool.name.replace(/\W+/g, "-"), tool.files());
  const database = join(folder, "warehouse.duckdb");
  await feed.load(database, tool.duckdb === "1.5" ? "v1.5.0" : undefined);
  const measured = {};
  for (const scenario of steps) {
    if (feed[scenario]) await feed.land(database, feed[scenario]);
    measured[scenario] = timed(tool.command(scenario, feed), folder);
    await (tool.check ?? checkAgainstRebuild)(database, tool.tableOf);
  }
  return measured;
}

/** How many times faster ingot is than the quickest of the peers on each DuckDB version. */
export function againstPeers(results, peers, scenario) {
  return [...new Set(peers.map(({ duckdb }) => duckdb))].map((version) => {
    const times = peers.filter(({ duckdb }) => duckdb === version).map(({ name }) => results[name][scenario].seconds);
    return [
      `Faster than the quicker peer on ${version}`,
      ratio({ seconds: Math.min(...times) }, results.ingot[scenario]),
    ];
  });
}

export function printResults(results, titles, ratiosOf) {
  const keys = Object.keys(titles);
  const ratios = keys.map(ratiosOf);
  printTable(
    ["", ...Object.values(titles)],
    [
      ...Object.entries(results).map(([name, measured]) => [name, ...keys.map((key) => cell(measured[key]))]),
      ...ratios[0].map(([title], row) => [title, ...ratios.map((column) => column[row][1])]),
    ],
  );
}

export async function daily({ events, days, runs, peers }) {
  const feed = feedOf(events, days);
  const tools = [floorTool, ingotTool(), ...peers];
  const results = await interleaved(Object.fromEntries(tools.map((tool) => [tool.name, () => life(tool, feed)])), runs);
  printResults(results, scenarios, (scenario) => [
    ["ingot against the floor", ratio(results.ingot[scenario], results.floor[scenario])],
    ...againstPeers(results, peers, scenario),
  ]);
}
