import { ingot } from "../measure.mjs";
import { models } from "../pipeline.mjs";

const timeseries = (column) => `timeseries: {partition_column: ${column}, granularity: day}`;

function modelFile({ name, clock, sql }) {
  const grain = clock ? `partition\n${timeseries(clock)}` : "key";
  return [`models/${name}.sql`, `---\nrefresh: incremental\ngrain: ${grain}\n---\n${sql((input) => input)}\n`];
}

const sourceFile = { "models/events.yml": `name: raw.events\nappend_only: true\n${timeseries("event_date")}\n` };

export const ingotTool = ({ settings = "{}", targets = "" } = {}) => ({
  name: "ingot",
  files: (list = models) => ({
    "ingot.yml": `targets:\n  dev: {type: duckdb, database: warehouse.duckdb, settings: ${settings}}\n${targets}`,
    ...sourceFile,
    ...Object.fromEntries(list.map(modelFile)),
  }),
  command: () => [...ingot, "run"],
  // It parses, resolves and types every model, and derives every reach.
  compile: [...ingot, "explain", "--json"],
});
