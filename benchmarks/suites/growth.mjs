// What ten times the history, the events or the models cost.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { checkAgainstRebuild, feedOf } from "../feed.mjs";
import { cell, execute, folderWith, interleaved, printTable, ratio, timed } from "../measure.mjs";
import { keyModel, models } from "../pipeline.mjs";
import { ingotTool } from "../tools/ingot.mjs";
import { compiling } from "./compile.mjs";

/** Each call starts from a copy of one prepared database, and must end with the same tables, so one check serves all. */
export async function contender(name, { feed, list = models, settings, clock, newDay }) {
  const tool = ingotTool({ settings, clock });
  const folder = folderWith(name, tool.files(list));
  const [database, prepared] = [join(folder, "warehouse.duckdb"), join(folder, "prepared")];
  await feed.load(database);
  if (newDay) {
    execute(tool.command(), folder);
    await feed.land(database, feed.newDay);
  }
  copyFileSync(database, prepared);
  return {
    measure() {
      copyFileSync(prepared, database);
      execute(["sync", database]);
      return timed(tool.command(), folder);
    },
    check: () => checkAgainstRebuild(database, undefined, list),
  };
}

async function pair(title, runs, setups) {
  const [small, large] = [await contender("growth-small", setups[0]), await contender("growth-large", setups[1])];
  const results = await interleaved({ small: small.measure, large: large.measure }, runs);
  await small.check();
  await large.check();
  return rowOf(title, results.small, results.large);
}

const rowOf = (title, small, large) => [title, cell(small), cell(large), ratio(large, small)];

export async function growth({ events, days, runs }) {
  const [usual, longer, denser] = [feedOf(events, days), feedOf(10 * events, 10 * days), feedOf(10 * events, days)];
  const keyed = [usual, longer].map((feed) => ({ feed, list: [keyModel], newDay: true }));
  const limited = [usual, denser].map((feed) => ({ feed, settings: "{memory_limit: 1GB}" }));
  const sized = (count) => () => compiling(ingotTool(), count);
  const compiled = await interleaved({ small: sized(500), large: sized(5000) }, runs);
  printTable(
    ["", "Usual", "Ten times", "Ratio"],
    [
      await pair(`A new day for key grain, on ${days} days`, runs, keyed),
      await pair(`First build of ${events} events, with a 1 GB limit`, runs, limited),
      rowOf("Compiling 500 models, cold", compiled.small.cold, compiled.large.cold),
      rowOf("The same, warm", compiled.small.warm, compiled.large.warm),
    ],
  );
}
