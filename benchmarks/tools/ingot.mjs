import { ingot } from "../measure.mjs";
import { models } from "../pipeline.mjs";

const timeseries = ({ column, granularity }) =>
  `timeseries: {partition_column: ${column}, granularity: ${granularity}}`;

function modelFile({ name, clock, sql }, { granularity }) {
  const grain = clock ? `partition\n${timeseries({ column: clock, granularity })}` : "key";
  return [`models/${name}.sql`, `---\nrefresh: incremental\ngrain: ${grain}\n---\n${sql((input) => input)}\n`];
}

const daily = { column: "event_date", granularity: "day" };

/** `clock` is the source's, and gives the models their granularity. */
export const ingotTool = ({ settings = "{}", targets = "", clock = daily } = {}) => ({
  name: "ingot",
  files: (list = models) => ({
    "ingot.yml": `targets:\n  dev: {type: duckdb, database: warehouse.duckdb, settings: ${settings}}\n${targets}`,
    "models/events.yml": `name: raw.events\nappend_only: true\n${timeseries(clock)}\n`,
    ...Object.fromEntries(list.map((model) => modelFile(model, clock))),
  }),
  command: () => [...ingot, "run"],
  // It parses, resolves and types every model, and derives every reach.
  compile: [...ingot, "explain", "--json"],
});
