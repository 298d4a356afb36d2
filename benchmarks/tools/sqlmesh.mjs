// INCREMENTAL_BY_TIME_RANGE with lookbacks chosen by hand. For a late day, SQLMesh is told which days to restate.
import { models, plusDays, rewrites, windowed } from "../pipeline.mjs";
import { install } from "./python.mjs";

const tableOf = (name) => (name === "events" ? "raw.events" : `bench.${name}`);

function modelFile(model) {
  const lookback = -(rewrites.newDay[model.name]?.[0] ?? 0);
  const kind = `INCREMENTAL_BY_TIME_RANGE (time_column ${model.clock}${lookback > 0 ? `, lookback ${lookback}` : ""})`;
  const query = windowed(model, tableOf, "@start_date", "(@end_date + 1)");
  return `MODEL (name ${tableOf(model.name)}, kind ${kind});\n${query}`;
}

const config = `gateways: {local: {connection: {type: duckdb, database: warehouse.duckdb}}}
model_defaults: {dialect: duckdb, start: 2026-03-18, cron: "@daily"}
disable_anonymized_analytics: true
`;

export function sqlmeshTool(duckdb) {
  const sqlmesh = install("sqlmesh", ["sqlmesh==0.236.4"], duckdb);
  const plan = [sqlmesh, "plan", "--auto-apply", "--no-prompts", "--skip-tests"];
  return {
    name: `SQLMesh, DuckDB ${duckdb}`,
    duckdb,
    tableOf,
    files: (list = models) => ({
      "config.yaml": config,
      ...Object.fromEntries(list.map((model) => [`models/${model.name}.sql`, modelFile(model)])),
    }),
    command(scenario, { newDay, lateDay }) {
      if (scenario === "first") return [...plan, "--execution-time", newDay];
      if (scenario !== "lateDay") return [sqlmesh, "run", "--end", newDay, "--skip-janitor"];
      const [start, end] = [plusDays(lateDay, -1), plusDays(lateDay, 3)];
      return [...plan, "--restate-model", tableOf("events_parsed"), "--start", start, "--end", end];
    },
    // The least that loads, renders and orders every model.
    compile: [sqlmesh, "dag", "dag.html"],
  };
}
